// Bringing a box's results home, and the day's referrals.

import { $, address, element, get, post, row, setText } from "./common.js";
import { attempt, link, onClick, onSubmit, print, tell } from "./shell.js";

let descriptions = [];

export async function open(day = "") {
  $("#no-day").hidden = true;
  const summary = await get("/api/day", { day }).catch((error) => {
    if (!error.message.startsWith("no screening matches")) throw error;
  });
  $("#day-summary").hidden = !summary;
  $("#no-day").hidden = Boolean(summary);
  if (!summary) return;
  $("#day").value = summary.day;
  for (const key of ["screened", "passed", "referred", "could_not_test"]) setText(`#day-${key}`, String(summary[key]));
  $("#day-warnings").replaceChildren(...summary.warnings.map((text) => element("p", { className: "warning" }, text)));
  const rows = summary.referrals.map(({ person, name, group, place, result, reason, test }) =>
    row([person ? link(person, "people", person) : "", name, group, place, link(result, "result", test), reason]),
  );
  $("#referrals tbody").replaceChildren(...rows);
  $("#referrals").hidden = !rows.length;
  $("#day-pdf").href = address("/api/day/report.pdf", { day: summary.day });
}

function batchFields(description) {
  const fields = $("#batch").content.cloneNode(true);
  fields.querySelector("legend").textContent = description;
  return fields;
}

async function store() {
  const form = new FormData($("#batches-form"));
  const { result } = await post("/api/sync/store", { descriptions, days: form.getAll("day"), places: form.getAll("place") });
  $("#batches-form").hidden = true;
  await open(form.get("day") ?? "");
  const news = result.imported ? `Imported ${result.imported} result${result.imported === 1 ? "" : "s"}.` : "No new results.";
  tell([news, "The box's store is empty.", ...result.warnings].join(" "), result.warnings.length > 0);
}

onClick("#sync", async () => {
  tell("Reading the box …");
  descriptions = (await post("/api/sync/read")).result;
  $("#batches").replaceChildren(...descriptions.map(batchFields));
  if (!descriptions.length) return store();
  tell();
  $("#batches-form").hidden = false;
  $("#batches input").focus();
});
onSubmit("#batches-form", store);
onClick("#print-day", () => print("/api/day/report.html", { day: $("#day").value }));
$("#day").addEventListener("change", () => $("#day").value && attempt(() => open($("#day").value)));
