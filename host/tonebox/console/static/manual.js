// Manual audiometry, from the keyboard or the buttons.

import { $, $$, post, setText } from "./common.js";
import { attempt } from "./shell.js";

const START_DB_HL = 30;
const LOWEST_DB_HL = -10;
const STEP_DB = 5;
let test = null;
let dial = null;

const act = (action) => post("/api/test/act", { action });
const point = () => ({ ear: dial.ear, frequency_hz: test.manual.frequencies_hz[dial.place] });
export const finish = () => act({ do: "finish" });

// A level that suited one ear or frequency may be far too loud at another.
function move(ear, place) {
  const last = test.manual.frequencies_hz.length - 1;
  if (!test.manual.max_level_db_hl[ear]) return;
  Object.assign(dial, { ear, place: Math.max(0, Math.min(last, place)), level: Math.min(dial.level, START_DB_HL) });
}

function turn(steps) {
  const highest = test.manual.max_level_db_hl[dial.ear][dial.place];
  dial.level = Math.max(LOWEST_DB_HL, Math.min(highest, dial.level + steps * STEP_DB));
}

const ACTIONS = {
  arrowup: () => turn(1),
  arrowdown: () => turn(-1),
  arrowleft: () => move(dial.ear, dial.place - 1),
  arrowright: () => move(dial.ear, dial.place + 1),
  r: () => move("right", dial.place),
  l: () => move("left", dial.place),
  m: () => void (dial.masked = !dial.masked),
  " ": () => act({ do: "present", ...point(), level_db_hl: dial.level, masker_db_hl: dial.masked ? "auto" : null }),
  s: () => act({ do: "mark", ...point(), level_db_hl: dial.level }),
  n: () => act({ do: "mark", ...point(), level_db_hl: dial.level, no_response: true }),
  delete: () => act({ do: "unmark", ...point() }),
};

function perform(key) {
  attempt(ACTIONS[key]);
  draw();
}

function draw() {
  setText("#dial-ear", dial.ear === "right" ? "○ Right" : "× Left");
  $("#dial-ear").className = dial.ear;
  setText("#dial-frequency", `${point().frequency_hz} Hz`);
  setText("#dial-level", `${dial.level} dB HL`);
  const doing = { playing: "Tone", waiting: "Waiting for a press" }[test.stage] ?? "Ready";
  setText("#dial-state", `${doing} · masking ${dial.masked ? "as needed" : "off"}`);
}

export function show(shown) {
  $("#manual").hidden = !shown.manual || shown.state !== "running";
  if (!shown.manual) return;
  if (shown.id !== test?.id) {
    const ear = shown.manual.max_level_db_hl.right ? "right" : "left";
    dial = { ear, place: Math.max(0, shown.manual.frequencies_hz.indexOf(1000)), level: START_DB_HL, masked: true };
  }
  test = shown;
  draw();
}

$("#manual").addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!Object.hasOwn(ACTIONS, key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A key that is held down must not run the level up, or play again.
  if (!event.repeat) perform(key);
});

for (const button of $$("#manual button")) {
  button.onclick = () => {
    $("#manual").focus();
    perform(button.value);
  };
}
