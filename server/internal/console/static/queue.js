// Keeps a page's requests current. New ones only come at the end, and room.js says when a card may change its size.

import { updateBatch } from "./batch.js";
import { find, findAll, load, localize } from "./page.js";
import { countUnseen, makeRoom, noteSettled, showError } from "./room.js";

// The server's own bounds on a page. perLook keeps an address short.
const [maxCards, maxRequests, perLook] = [50, 500, 100];

const queue = find("#queue");
const run = queue?.dataset.run ?? location.pathname.split("/")[2];
const isOurs = (id, runs) => "all" in queue.dataset || runs[id] === run;
let pending = new Set();
let turn = 0;

// followed lists the requests to ask about: those that have stopped waiting, and those whose outcome is still open.
export function followed(decided) {
  const ids = (selector) => findAll(selector).map((request) => request.id);
  const [left, open] = [ids("[data-waiting]").filter((id) => !pending.has(id)), ids("[data-open]")];
  turn = turn + perLook < open.length ? turn + perLook : 0;
  const few = findAll("[data-waiting]").length <= perLook ? ids("[data-waiting]") : [];
  return [...new Set([...decided, ...left, ...open.slice(turn), ...few])].slice(0, perLook);
}

function settle(request, { text, outcome, tone, error, open }) {
  const card = request.closest(".card");
  const hadFocus = card.contains(document.activeElement) && "waiting" in request.dataset;
  if ("waiting" in request.dataset) noteSettled(card);
  delete request.dataset.waiting;
  request.toggleAttribute("data-open", open);
  for (const box of findAll("[name=id], [name=row]", request)) Object.assign(box, { checked: false, disabled: true });
  if (find(".fate", request).textContent !== outcome) {
    find(".said", request).textContent = text;
    Object.assign(find(".fate", request), { textContent: outcome, className: `pill fate ${tone}`, title: error });
    showError(request, error);
  }
  if (hadFocus && !find("[data-waiting]", card)) find(".verdict", card).focus({ preventScroll: true });
}

async function addCards(ids) {
  const query = new URLSearchParams(ids.slice(0, perLook).map((id) => ["only", id]));
  if (!("all" in queue.dataset)) query.set("script", "no"); // the page shows it already
  const page = await load("/approvals?" + query);
  for (const card of findAll(".card", page)) queue.append(localize(card));
}

export async function updateQueue({ ids, runs, settled }) {
  if (!queue) return;
  pending = new Set(ids);
  for (const [id, verdict] of Object.entries(settled)) settle(document.getElementById(id), verdict);
  findAll(".batch").forEach(updateBatch);
  makeRoom();
  const missing = () => ids.filter((id) => isOurs(id, runs) && !document.getElementById(id));
  const hasRoom = findAll(".card[data-waiting], .card:has([data-waiting])").length < maxCards && findAll("[data-waiting]").length < maxRequests;
  if (hasRoom && missing().length > 0) await addCards(missing());
  findAll(".batch").forEach(updateBatch);
  countUnseen(missing().length);
}

findAll(".batch").forEach(updateBatch);
