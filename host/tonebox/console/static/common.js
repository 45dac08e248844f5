// Talking to the server, and building elements. Text is only ever set as text.

const token = new URLSearchParams(location.search).get("token");

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];
export const sentence = (text) => text && text[0].toUpperCase() + text.slice(1) + (/[.?!…]$/.test(text) ? "" : ".");

export function address(path, query = {}) {
  return `${path}?${new URLSearchParams({ ...query, token })}`;
}

async function read(request) {
  const response = await request.catch(() => {
    throw new Error("the console's program does not answer: start it again, and open its new address");
  });
  const body = await response.json().catch(() => ({ error: "the console has a fault: see its terminal" }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

export const get = (path, query) => read(fetch(address(path, query)));
export const upload = (path, query, file) => read(fetch(address(path, query), { method: "POST", body: file }));
export const post = (path, body = {}) =>
  read(fetch(address(path), { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }));

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const row = (cells, tag = "td") => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell ?? "")));

// Leaving equal text alone keeps a screen reader from saying it again.
export function setText(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

// Calls `show` with each new state of the server, for as long as the page is open.
export async function follow(path, show, lost) {
  for (let version = -1; ; ) {
    const state = await get(path, { after: version }).catch((error) => void lost(error));
    if (!state) await new Promise((resolve) => setTimeout(resolve, 1000));
    else if (state.version !== version) show(state);
    version = state?.version ?? -1;
  }
}

export function stopOnEscape(target, failed) {
  target.addEventListener("keydown", (event) => event.key === "Escape" && post("/api/silence").catch(failed), true);
}
