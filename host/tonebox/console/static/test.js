// The test under way: its growing chart, its progress and its controls.

import { $, address, element, post, row, sentence, setText } from "./common.js";
import * as manual from "./manual.js";
import { KINDS, go, onClick, onSubmit } from "./shell.js";

const WANTS_TYPING = ["speech", "pitch"];
let test = null;
let chartShown = null;
let chartLoading = false;

export function open() {
  focusNext();
}

function focusNext() {
  if ($("#test-screen").hidden) return;
  // A key that was meant for the test must not undo a Stop, so Resume is then one Tab away.
  if (test?.state === "paused" && test.started && test.notice) return $("#test-state").focus();
  const wanted = ["#resume", "#go-on", "#typed", "#manual", "#pause"].map($);
  wanted.find((control) => control.checkVisibility())?.focus();
}

// Drawing competes with the test, so it rests in between. If answers come faster, the chart skips ahead.
function drawChart() {
  const wanted = `${test.id} ${test.revision}`;
  if (chartLoading || wanted === chartShown) return;
  chartLoading = true;
  const began = performance.now();
  const image = element("img", { alt: `${KINDS[test.kind]} so far, after ${test.answers} answers` });
  image.onload = image.onerror = () => {
    $("#chart").replaceChildren(image);
    setTimeout(() => {
      [chartShown, chartLoading] = [wanted, false];
      if (test) drawChart();
    }, Math.min(3000, 2 * (performance.now() - began)));
  };
  image.src = address(`/api/tests/${test.id}/chart.svg`, { revision: test.revision });
}

function timeLeft(seconds) {
  return seconds < 45 ? "under a minute left" : `about ${Math.round(seconds / 60)} min left`;
}

export function show(state) {
  const before = test;
  test = state.test && !state.test.done ? state.test : null;
  $("#no-test").hidden = Boolean(test);
  $("#live").hidden = $("#live-mark").hidden = !test;
  if (!test) {
    if (before && state.test?.id === before.id && !$("#test-screen").hidden) go("result", before.id);
    return;
  }
  const paused = test.state === "paused";
  if (before?.id !== test.id) $("#chart").replaceChildren();
  setText("#test-title", [KINDS[test.kind], test.name || test.person].filter(Boolean).join(": "));
  setText("#test-state", !paused ? "Running" : test.started ? "Paused" : "Ready");
  setText("#notice", sentence(test.notice));
  setText("#instructions", test.instructions);
  $("#briefing").hidden = test.started;
  $("#answers").hidden = !test.started;
  setText("#resume", test.started ? "Resume" : "Start");
  $("#resume").hidden = !paused;
  $("#pause").hidden = paused;
  $("#undo").disabled = !test.answers;
  $("#progress").hidden = Boolean(test.manual);
  $("#progress").value = test.answers / Math.max(1, test.answers + test.tones_left);
  setText("#count", `${test.answers} answer${test.answers === 1 ? "" : "s"}`);
  setText("#time-left", test.manual ? "" : timeLeft(test.seconds_left));
  $("#latest").replaceChildren(...test.latest.map(({ sound, answer }) => row([sound, answer])));
  setText("#prompt", test.prompt);
  $("#go-on").hidden = !test.go_on;
  $("#typed-form").hidden = paused || !WANTS_TYPING.includes(test.kind);
  manual.show(test);
  drawChart();
  if (before?.id !== test.id || before.state !== test.state || before.go_on?.do !== test.go_on?.do) focusNext();
}

onClick("#resume", () => post("/api/test/resume"));
onClick("#pause", () => post("/api/silence"));
onClick("#undo", () => post("/api/test/undo"));
onClick("#end", () => (test.manual && test.state === "running" ? manual.finish() : post("/api/test/stop")));
onClick("#go-on", () => post("/api/test/act", { action: test.go_on }));
onSubmit("#typed-form", async ({ text }) => {
  if (test.tone === null) throw new Error("wait for the next sound");
  await post("/api/test/answer", { text, tone: test.tone });
  $("#typed").value = "";
});
