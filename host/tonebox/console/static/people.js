// Finding and adding people, their history, and starting a test.

import { $, $$, element, get, post, row, setText, upload } from "./common.js";
import { KINDS, attempt, complain, go, link, onClick, onSubmit, tell } from "./shell.js";

let person = null;
let searches = 0;

async function search() {
  const mine = ++searches;
  const { people, more } = await get("/api/people", { search: $("#search").value });
  if (mine !== searches) return;
  const items = people.map(({ id, name, group }) => {
    const item = link(name || id, "people", id);
    item.append(element("small", {}, [name && id, group].filter(Boolean).join(" · ")));
    item.ariaCurrent = id === person?.id ? "true" : null;
    return element("li", {}, item);
  });
  $("#found").replaceChildren(...items);
  setText("#found-note", more ? "Type more to narrow this list." : people.length ? "" : "Nobody found.");
}

function showTests(tests, withPerson) {
  const rows = tests.map((test) => {
    const notes = [test.status, test.simulated && "simulated"].filter(Boolean).join(", ");
    const who = withPerson ? test.name || test.person : test.place;
    return row([link(`${KINDS[test.kind]} ${test.id}`, "result", test.id), test.when, who, notes]);
  });
  $("#history tbody").replaceChildren(...rows);
  setText("#history-who", withPerson ? "Person" : "Place");
  $("#history").hidden = !rows.length;
  $("#no-history").hidden = rows.length > 0;
}

export async function open(id) {
  const shown = id ? await get("/api/person", { id }) : await get("/api/tests");
  person = shown.person ?? null;
  $("#welcome").hidden = Boolean(person);
  $("#person").hidden = !person;
  setText("#history-title", person ? "History" : "Latest tests");
  showTests(shown.tests, !person);
  if (person) {
    setText("#person-name", person.name || person.id);
    const born = person.birth_date && `born ${person.birth_date}`;
    setText("#person-about", [`ID ${person.id}`, born, person.group, person.notes].filter(Boolean).join(" · "));
    $("#material").value ||= shown.material;
  }
  $(person ? "#start-screening" : "#search").focus();
  await search();
}

function edit(existing) {
  const form = $("#person-form");
  for (const input of form.querySelectorAll("[name]")) input.value = existing?.[input.name] ?? "";
  form.elements.id.readOnly = Boolean(existing);
  setText("#person-form-title", existing ? "Edit this person" : "Add a person");
  setText("#person-form-fault", "");
  $("#person-dialog").showModal();
}

const SETTINGS = {
  screening: ({ protocol, new_room }) => ({ protocol, check: new_room && true }),
  audiogram: (chosen) => chosen,
  loudness: ({ frequencies, ears, start }) => ({
    ears,
    frequencies_hz: frequencies.split(",").map(Number),
    start_level_db_spl: Number(start),
  }),
  speech: (chosen) => chosen,
};

for (const [kind, settings] of Object.entries(SETTINGS)) {
  onSubmit(`#${kind}-form`, async (chosen) => {
    await post("/api/test", { kind, settings: settings(chosen), person: person.id });
    go("test");
  });
}

$("#search").addEventListener("input", () => search().catch(complain));
onSubmit("#search-form", () => $("#found a")?.click());
onClick("#watch", async () => {
  if ($("#wearer").value === "you") await post("/api/virtual", { wearer: "normal" });
  await post("/api/test", { kind: "screening", settings: { check: false } });
  await post("/api/test/resume");
  go("test");
});
onClick("#add-person", () => edit(null));
onClick("#edit-person", () => edit(person));
onClick("#delete-person", () => {
  setText("#delete-title", `Delete ${person.name ? `${person.name} (${person.id})` : person.id}?`);
  $("#delete-dialog").showModal();
});
onClick("#import-people", () => $("#import-dialog").showModal());
for (const button of $$("dialog .cancel")) button.onclick = () => button.closest("dialog").close();

onSubmit("#person-form", async (fields) => {
  try {
    const { id } = await post($("#person-form").elements.id.readOnly ? "/api/person" : "/api/people", fields);
    $("#person-dialog").close();
    $("#search").value = "";
    id === person?.id ? await open(id) : go("people", id);
  } catch (error) {
    setText("#person-form-fault", error.message);
  }
});

onSubmit("#delete-form", async () => {
  $("#delete-dialog").close();
  const { id } = person;
  const { left } = await post("/api/person/delete", { id });
  history.replaceState(null, "", "#people");
  await open();
  tell(`${id} was deleted` + (left.length ? `, but may still be in ${left.join(" and ")}` : ""), left.length > 0);
});

onSubmit("#import-form", ({ file, dates }) => {
  $("#import-dialog").close();
  return attempt(async () => {
    const { added, updated } = await upload("/api/people/import", { name: file.name, dates }, file);
    tell(`${added} added, and ${updated} updated`);
    await search();
  });
});
