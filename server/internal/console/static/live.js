// Asks the server once a second what has changed.

import { markFailedLine } from "./editor.js";
import { find, findAll, load, localize, tell } from "./page.js";
import { followed, updateQueue } from "./queue.js";

export const signedOut = "You are signed out. Sign in again in another tab, and this page goes on.";

const title = document.title;
const withoutMarks = (part) => part?.outerHTML.replaceAll(/<input type="hidden" name="once"[^>]*>/g, ""); // they differ each time
let lastLive = withoutMarks(find("#live"));

// The live part lies below all cards.
function swapLive(page) {
  const [old, fresh] = [find("#live"), find("#live", page)];
  const selection = getSelection();
  if (!old || !fresh || withoutMarks(fresh) === lastLive || (!selection.isCollapsed && old.contains(selection.anchorNode))) return;
  lastLive = withoutMarks(fresh);
  const controls = (root) => findAll("a, button, summary, pre", root);
  const focused = controls(old).indexOf(document.activeElement);
  for (const open of findAll("details[id][open]", old)) page.getElementById(open.id)?.setAttribute("open", "");
  old.replaceWith(localize(fresh));
  controls(fresh)[focused]?.focus({ preventScroll: true });
  markFailedLine();
}

function showWaiting(count) {
  const text = String(count || "");
  // A screen reader announces these whenever they are written.
  for (const place of findAll("#waiting, #banner b")) if (place.textContent !== text) place.textContent = text;
  find("#banner")?.toggleAttribute("hidden", count === 0);
  document.title = count > 0 ? `(${count}) ${title}` : title;
}

async function look(decided) {
  const response = await fetch("/waiting?" + new URLSearchParams(followed(decided).map((id) => ["shown", id])));
  if (response.status === 401) return tell(signedOut);
  const now = await response.json();
  if (now.who !== document.body.dataset.who) return location.replace("/"); // the page is someone else's
  for (const field of findAll("[name=proof]")) if (field.value !== now.proof) field.value = now.proof;
  showWaiting(now.ids.length);
  await updateQueue(now);
  if (find("[data-live]") && !document.hidden) swapLive(await load(location.href));
  tell("");
}

// refresh takes one look at a time, so that an old answer can't follow a newer one. It is given the requests that were just decided.
let looking = Promise.resolve();
export function refresh(decided = []) {
  looking = looking.then(() => look(decided)).catch(() => tell("dotcall doesn't answer, so this page may be out of date."));
  return looking;
}

export async function poll() {
  await refresh();
  setTimeout(poll, document.hidden ? 5000 : 1000);
}
