"use strict";

const byId = (id) => document.getElementById(id);
const isTagged = byId("labelling")?.hasAttribute("data-tagged");
const steps = JSON.parse(sessionStorage.steps ?? "[]"); // what undo can take back
let isBusy = false;

async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
  if (response.ok) return response.text();
  const refusal = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(refusal.detail), { status: response.status });
}

// The server has escaped every text. Each element takes the place of the one with its id.
function place(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  for (const element of [...body.children]) byId(element.id).replaceWith(element);
}

function say(text, isError = false) {
  Object.assign(byId("said"), { textContent: text, className: isError ? "error" : "" });
}

// One at a time, so that a second key cannot label a text that nobody has seen.
async function act(action) {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  try {
    await action();
  } catch (error) {
    say(error.status ? error.message : "The service does not answer. Try again.", true);
  } finally {
    sessionStorage.steps = JSON.stringify(steps.slice(-100));
    document.body.ariaBusy = isBusy = false;
  }
}

const shownId = () => JSON.parse(byId("card").dataset.id ?? "null");

async function show(id) {
  place(await call("GET", id ? `review?id=${encodeURIComponent(id)}` : "review"));
  sessionStorage.shown = shownId() ?? "";
  byId("stage").focus({ preventScroll: true });
  byId("labelling").scrollIntoView({ block: "nearest" });
}

async function give(label) {
  const id = shownId();
  if (id === null) return;
  await call("POST", "feedback", { ...JSON.parse(byId("card").dataset.record), id, label });
  steps.push({ id, wasLabelled: true });
  say(`Learnt: ${[label].flat().join(", ") || "no tags"}`);
  byId("name").value = "";
  await show();
}

function giveTags() {
  const chosen = document.querySelectorAll('.guesses [aria-pressed="true"]');
  return give([...chosen].map((button) => JSON.parse(button.dataset.label)));
}

function choose(button) {
  if (isTagged) button.ariaPressed = button.ariaPressed !== "true";
  else act(() => give(JSON.parse(button.dataset.label)));
}

function addTag(tag) {
  const button = Object.assign(document.createElement("button"), { textContent: tag });
  Object.assign(button, { ariaPressed: true, dir: "auto" }).dataset.label = JSON.stringify(tag);
  document.querySelector(".guesses")?.append(button);
  byId("name").value = "";
  byId("stage").focus();
}

async function skip() {
  if (shownId() !== null) steps.push({ id: shownId() });
  say("");
  await show();
}

async function undo() {
  if (!steps.length) return say("There is nothing to undo.");
  const { id, wasLabelled } = steps.at(-1);
  if (wasLabelled) {
    await call("DELETE", `feedback/${encodeURIComponent(id)}`).catch((error) => {
      if (error.status !== 404) throw error; // it was erased meanwhile
    });
  }
  steps.pop();
  say(wasLabelled ? "The label is withdrawn." : "");
  await show(id);
}

async function attempt() {
  const inputs = [...byId("try").querySelectorAll("input")];
  const record = inputs.map((input) => [JSON.parse(input.dataset.name), input.value]);
  place(await call("POST", "try", Object.fromEntries(record)));
}

const actions = { skip, undo, confirm: giveTags };
const keys = {
  s: () => byId("skip")?.click(),
  u: () => byId("undo")?.click(),
  n: () => byId("name")?.focus(),
  t: () => byId("field-1").focus(),
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.label) choose(button);
  else if (button?.id in actions) act(actions[button.id]);
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id === "try") return act(attempt);
  const name = byId("name").value.trim();
  if (name && isTagged) addTag(name);
  else if (name) act(() => give(name));
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.repeat) return;
  if (event.target.matches("input")) return event.key === "Escape" && event.target.blur();
  // On other layouts, such as Arabic or French, the key's place stands in for its character.
  const isPlain = /^[a-z0-9]$/i.test(event.key);
  const key = (isPlain ? event.key : event.code.replace(/^(Key|Digit)/, "")).toLowerCase();
  const guess = /^\d$/.test(key) && document.querySelector(`[data-key="${key}"]`);
  if (guess) choose(guess);
  else if (Object.hasOwn(keys, key)) keys[key]();
  else if (event.key === "Enter" && !event.target.matches("button")) byId("confirm")?.click();
  else return;
  event.preventDefault();
});

if (byId("labelling")) act(() => show(sessionStorage.shown));
