// What every screen of the operator's page shares: the message line, forms, links and printing.

import { $, address, element, sentence, stopOnEscape } from "./common.js";

export const KINDS = {
  screening: "Screening",
  "listening-check": "Listening check",
  audiogram: "Audiogram",
  loudness: "Loudness",
  speech: "Speech in noise",
  pitch: "Pitch game",
};

// Refusals are worded for the terminal. These remedies have a screen here.
const SCREEN_FOR = { "run `tonebox calibrate`": "open Calibration", "run `tonebox sync`": "sync under Screening day" };

export function tell(text = "", fault = false) {
  $("#message").textContent = sentence(text.replace(/run `tonebox \w+`/, (remedy) => SCREEN_FOR[remedy] ?? remedy));
  $("#message").className = fault ? "warning" : "news";
}

export const complain = (error) => tell(error.message, true);

// Runs what the operator asked for, and shows why it was refused if it was.
export async function attempt(action) {
  tell();
  try {
    await action();
  } catch (error) {
    complain(error);
  }
}

export function onClick(selector, action) {
  $(selector).addEventListener("click", () => attempt(action));
}

export function onSubmit(selector, action) {
  $(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(() => action(Object.fromEntries(new FormData(event.target, event.submitter))));
  });
}

export const link = (text, screen, key) => element("a", { href: `#${screen}/${encodeURIComponent(key)}` }, text);

export function go(screen, key) {
  location.hash = key === undefined ? screen : `${screen}/${encodeURIComponent(key)}`;
}

// A report is a page of its own, which can run no script.
export function showReport(frame, path, query) {
  frame.onload = () => stopOnEscape(frame.contentDocument, complain);
  frame.contentWindow.location.replace(address(path, query));
}

export function print(path, query) {
  const frame = element("iframe", { hidden: true, src: address(path, query), title: "For printing" });
  frame.onload = () => frame.contentWindow.print();
  $("#printing").replaceChildren(frame);
}
