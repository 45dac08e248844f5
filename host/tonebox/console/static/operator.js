// The operator's page: which screen shows, and the state of the box above it.

import * as calibrate from "./calibrate.js";
import { $, $$, address, follow, get, post, sentence, setText, stopOnEscape } from "./common.js";
import * as day from "./day.js";
import * as people from "./people.js";
import * as result from "./result.js";
import { attempt, complain, onClick } from "./shell.js";
import * as test from "./test.js";
import * as virtualBox from "./virtual_box.js";

const SCREENS = { people, test, result, day, calibrate };

function open() {
  const [wanted, key] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(SCREENS, wanted) ? wanted : "people";
  for (const screen of Object.keys(SCREENS)) $(`#${screen}-screen`).hidden = screen !== name;
  for (const tab of $$("nav a")) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  attempt(() => SCREENS[name].open(key && decodeURIComponent(key)));
}

function showBox({ fault, serial, simulated, calibration, overdue }) {
  const calibrated = calibration && `${calibration.transducer}, calibrated ${calibration.date}`;
  setText("#box-name", fault ? "No box" : simulated ? "Emulated box" : `Box ${serial}`);
  setText("#box-detail", fault ? sentence(fault) : !calibration ? "Not calibrated" : calibrated + (overdue ? ": overdue" : ""));
  $("#box-state").classList.toggle("fault", Boolean(fault || overdue || !calibration));
}

const about = await get("/api/about");
$("#listener-link").href = about.listener_path;
$("#words-link").href = address("/api/words.csv");
$("#backup-link").href = address("/api/backup");
$("#profile").value = about.profile_hz.join();
calibrate.offer(about.transducers);
stopOnEscape(document, complain);
onClick("#silence", () => post("/api/silence"));
addEventListener("hashchange", open);
open();
follow(
  "/api/state",
  (state) => {
    showBox(state.box);
    for (const part of [test, calibrate, virtualBox]) part.show(state);
  },
  (error) => {
    showBox({ fault: error.message });
    setText("#test-state", "Disconnected");
  },
);
