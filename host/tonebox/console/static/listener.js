// The listener's screen. It is never told a level.

import { $, $$, element, follow, get, post, setText, stopOnEscape } from "./common.js";

const TOP = 10;
const words = await get("/api/listener/words");
let asked = null; // the tone that waits for a rating

function rate(key) {
  const tone = asked;
  if (tone === null) return;
  ask(null);
  // If the box's own keys came first, that answer stands.
  post("/api/listener/rate", { key, tone }).catch(() => {});
}

// aria-disabled keeps the keyboard's place on the scale from one tone to the next.
function ask(tone) {
  asked = tone;
  for (const bar of $$("#bars button")) bar.ariaDisabled = String(tone === null);
}

function show({ kind, state, stage, tone }) {
  const rating = kind === "loudness" && ["running", "paused"].includes(state);
  const over = ["finished", "stopped"].includes(state);
  const status = over ? "finished" : state !== "running" ? "wait" : rating && stage === "waiting" ? "ask" : "listen";
  setText("#status", words[status]);
  setText("#instructions", (!over && words[kind]) || "");
  $("#bars").hidden = !rating;
  ask(status === "ask" ? tone : null);
}

document.documentElement.lang = words.language;
document.title = words.title;
for (let key = TOP; key >= 0; key--) {
  const label = words[`bar_${key}`] ?? "";
  const bar = element("button", { value: key, ariaLabel: `${key} ${label}`.trim(), onclick: () => rate(key) }, label);
  bar.style.setProperty("--key", key);
  $("#bars").append(bar);
}

addEventListener("keydown", (event) => {
  const bars = $$("#bars button");
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const place = bars.indexOf(document.activeElement);
  if (step) bars[place < 0 ? TOP / 2 : place + step]?.focus();
});
stopOnEscape(document, () => {});
follow("/api/listener/state", show, () => show({}));
