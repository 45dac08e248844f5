// Calibrating, step by step.

import { $, address, element, post, row, sentence, setText } from "./common.js";
import { onClick, onSubmit, print, tell } from "./shell.js";

let step = null;
let filledFrom = null;

export function open() {
  (step ? $("#step-form :is(input, button)") : $("#transducer"))?.focus();
}

export function offer(transducers) {
  $("#transducer").replaceChildren(...transducers.map((name) => new Option(name)));
  $("#sheet-pdf").href = address("/api/calibration/sheet.pdf");
}

function fillSetup(calibration) {
  $("#sheet").hidden = !calibration;
  if (!calibration || JSON.stringify(calibration) === filledFrom) return;
  filledFrom = JSON.stringify(calibration);
  const fields = $("#setup-form").elements;
  if (![...fields.transducer.options].some((option) => option.value === calibration.transducer)) {
    fields.transducer.add(new Option(calibration.transducer));
  }
  fields.transducer.value = calibration.transducer;
  fields.ceiling_db_spl.value = calibration.ceiling_db_spl;
  for (const part of ["right", "left", "meter"]) fields[part].value = calibration.serials[part] ?? "";
}

function controls({ action, choices, weighting }) {
  const button = (text, value) => element("button", { name: "answer", value, className: "primary" }, text);
  if (action === "read") {
    const input = element("input", { name: "answer", inputMode: "decimal", required: true, autocomplete: "off" });
    return [element("label", {}, `Reading in dB${weighting}`, input), element("button", { className: "primary" }, "Next")];
  }
  if (choices.length) return choices.map((choice) => button(choice[0].toUpperCase() + choice.slice(1), choice));
  return action === "unlock" ? [] : [button("Next", "")];
}

function table({ columns, rows }) {
  const head = element("thead", {}, row(columns.map((name) => name || "Item"), "th"));
  return element("table", {}, head, element("tbody", {}, ...rows.map((cells) => row(cells))));
}

export function show({ calibration, box }) {
  const before = step;
  step = calibration && !calibration.done ? calibration : null;
  $("#setup").hidden = Boolean(step);
  $("#step").hidden = !step;
  if (!step) {
    fillSetup(box.calibration);
    if (before) tell(calibration?.stored ? "The calibration is stored" : "Nothing was changed");
    return;
  }
  if (before?.count === step.count) return;
  const [done, total] = step.progress;
  $("#step-progress").value = done / total;
  setText("#step-count", `${done} of ${total} points measured`);
  setText("#step-text", sentence(step.text));
  setText("#step-hint", step.hint && `Simulated: the ${step.action === "read" ? "meter shows" : "technician hears"} ${step.hint}.`);
  $("#step-form").replaceChildren(...controls(step));
  const { tables = [], warnings = [] } = step.changes ?? {};
  $("#step-warnings").replaceChildren(...warnings.map((text) => element("p", { className: "warning" }, text)));
  $("#changes").replaceChildren(...tables.map(table));
  if (!$("#calibrate-screen").hidden) (step.changes ? $("#step-form [value=no]") : $("#step-form :is(input, button)"))?.focus();
}

onSubmit("#setup-form", (chosen) => post("/api/calibration", { ...chosen, ceiling_db_spl: Number(chosen.ceiling_db_spl) }));
onSubmit("#step-form", ({ answer }) => post("/api/calibration/answer", { answer, count: step.count }));
for (const verb of ["play", "back", "end"]) onClick(`#step-${verb}`, () => post(`/api/calibration/${verb}`));
onClick("#print-sheet", () => print("/api/calibration/sheet.html"));
