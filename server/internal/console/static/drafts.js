// Keeps what a person has typed, and each list's query, in their browser. It is deleted when they sign out or someone else signs in.

import { find, findAll, make } from "./page.js";

const life = 24 * 60 * 60 * 1000;
const prefix = `dotcall ${JSON.stringify(document.body.dataset.who)} `;

// A browser may refuse storage, or have no room. There is then no draft.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}
const read = (key) => stored((all) => JSON.parse(all.getItem(prefix + key))?.value);
const forget = (key) => stored((all) => all.removeItem(prefix + key));
function keep(key, value) {
  forget(key); // so that no older one is left if this one has no room
  stored((all) => all.setItem(prefix + key, JSON.stringify({ value, at: Date.now() })));
}
const forgetAll = (unless) => stored((all) => Object.keys(all).forEach((key) => key.startsWith("dotcall ") && !unless(key, all[key]) && all.removeItem(key)));

forgetAll((key, entry) => key.startsWith(prefix) && Date.now() - JSON.parse(entry).at < life);

const keyOf = (form) => "draft " + form.getAttribute("action");
export const forgetDraft = (form) => forget(keyOf(form));

// A form in a table has one like it in each row, and the answer to an upstream's question may be private.
const hasDraft = (form) => form?.getAttribute("method") === "post" && !form.closest("table, .card") && form.dataset.draft !== "never";
const isTick = (field) => field.type === "checkbox" || field.type === "radio";
const nameOf = (field) => (isTick(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isTick(field) ? field.checked : field.value);
const defaultOf = (field) => (isTick(field) ? field.defaultChecked : (field.defaultValue ?? (find("[selected]", field) ?? field.options[0])?.value));
const fieldsOf = (form) => findAll(":is(input, textarea, select)[name]:not([type=hidden], [type=password], [type=file], [name=document], [data-private])", form);
// A URL can hold a password, or a key in its query or its path.
const mayHoldKey = (field) => field.name !== "code" && /:\/\/\S*([@?#]|\/[^\s/.]{20})/.test(field.value);

function saveDraft(form) {
  const whole = form.matches(".editor"); // a script that was run is still the one being worked on
  const fields = fieldsOf(form).filter((field) => (whole || valueOf(field) !== defaultOf(field)) && !mayHoldKey(field));
  keep(keyOf(form), Object.fromEntries(fields.map((field) => [nameOf(field), { was: defaultOf(field), typed: valueOf(field) }])));
}

function setValue(field, value) {
  field[isTick(field) ? "checked" : "value"] = value;
  field.dispatchEvent(new Event("input"));
}

// A field whose stored value has changed since is left alone, so that a draft can't undo that change.
function restoreDraft(form) {
  const draft = read(keyOf(form)) ?? {};
  const [code] = findAll(".editor textarea", form);
  if (code && location.search && draft.code?.typed === code.defaultValue) return saveDraft(form); // this is its run
  if (code && location.search && draft.code?.was !== code.defaultValue) return;
  const anyway = code && !find(".note.bad[role=alert]");
  const fields = fieldsOf(form).filter((field) => {
    const kept = draft[nameOf(field)];
    return kept && kept.typed !== defaultOf(field) && (anyway || kept.was === defaultOf(field));
  });
  if (fields.length === 0) return;
  for (const field of fields) {
    setValue(field, draft[nameOf(field)].typed);
    field.closest("details")?.setAttribute("open", "");
  }
  const note = make("p", { className: "draft", textContent: "This is your draft from earlier. " });
  const discard = make("button", { type: "button", className: "plain", textContent: "Discard it" });
  discard.addEventListener("click", () => {
    for (const field of fields) setValue(field, defaultOf(field));
    forgetDraft(form);
    note.remove();
  });
  note.append(discard);
  form.append(note);
}

// A draft ends only when the next page shows that its form has worked.
if ("afterForm" in document.body.dataset) forget(read("sent"));
forget("sent");
for (const form of findAll("form").filter(hasDraft)) restoreDraft(form);
for (const form of findAll("[data-draft=never]")) forgetDraft(form);

document.addEventListener("input", ({ target }) => hasDraft(target.form) && saveDraft(target.form));
document.addEventListener("submit", ({ target: form }) => {
  if (form.matches(".who")) return forgetAll(() => false);
  if (!hasDraft(form)) return;
  saveDraft(form);
  if (!form.matches(".editor, [data-stay]")) keep("sent", keyOf(form));
});

// The links back to a list lead to it as it was left. Those in the side bar lead to its first page.
if (findAll("main form:not([method=post])").some((form) => form.getAttribute("action") === location.pathname)) {
  const query = new URLSearchParams(location.search);
  for (const name of ["notice", "arguments"]) query.delete(name);
  keep("query " + location.pathname, query.toString());
}
for (const link of findAll(".crumb, .side nav a").filter((link) => link.pathname !== location.pathname && !link.search)) {
  const query = new URLSearchParams(read("query " + link.pathname));
  if (!link.matches(".crumb")) for (const name of ["before", "offset"]) query.delete(name);
  if (query.size > 0) link.setAttribute("href", `${link.pathname}?${query}`);
}
