// One test's report, to print or export.

import { $, $$, address, get, post, setText } from "./common.js";
import { KINDS, go, onClick, showReport } from "./shell.js";

let id = null;

export async function open(key) {
  id = Number(key);
  const { kind, person, status } = await get(`/api/tests/${id}`);
  showReport($("#report"), `/api/tests/${id}/report.html`);
  setText("#result-title", `${KINDS[kind]} ${id}`);
  for (const file of $$("#result-screen [data-file]")) file.href = address(`/api/tests/${id}/${file.dataset.file}`);
  $("#fhir").hidden = kind !== "audiogram";
  $("#take-up").hidden = status === "finished";
  $("#result-person").href = person ? `#people/${encodeURIComponent(person)}` : "#people";
  $("#print").focus();
}

onClick("#print", () => $("#report").contentWindow.print());
onClick("#take-up", async () => {
  await post("/api/test/take-up", { id });
  go("test");
});
