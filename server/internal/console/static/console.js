// Keeps the console's pages current. They all work without it.

const find = (selector, root = document) => root.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const tell = (message) => (find("#toast").textContent = message);

const title = document.title;
const queue = find("#queue");
const seen = new Set(findAll(".card").map((card) => card.id));
let lastIDs = null;
let lastLive = find("#live")?.outerHTML;

function localize(root) {
  for (const time of findAll("time", root)) {
    const date = new Date(time.dateTime);
    const now = new Date();
    const day = date.toDateString() === now.toDateString() ? {} : { day: "numeric", month: "short" };
    const year = date.getFullYear() === now.getFullYear() ? {} : { year: "numeric" };
    time.textContent = date.toLocaleString([], { ...day, ...year, hour: "numeric", minute: "2-digit" });
    time.title = date.toString();
  }
  return root;
}

// A click must never land on another request than the one that was aimed at. So a card
// keeps its place and size once it is decided, and new cards only come at the end.
function settle(card, { ruling, text }) {
  if (!card) return;
  const hadFocus = card.contains(document.activeElement);
  delete card.dataset.waiting;
  card.classList.add(ruling);
  find(".verdict", card).textContent = text;
  if (hadFocus) find(".verdict", card).focus({ preventScroll: true });
}

function addCards(page) {
  const fresh = findAll(".card", page).filter((card) => !seen.has(card.id));
  // With no button left to move, what the person decided a while ago can make room.
  if (fresh.length > 0 && "tidy" in queue.dataset && findAll(".card").every((card) => Date.now() - card.decidedAt > 5000)) {
    queue.replaceChildren();
  }
  for (const card of fresh) {
    seen.add(card.id);
    queue.append(localize(card));
  }
}

// The live part lies below all cards.
function swapLive(page) {
  const [old, fresh] = [find("#live"), find("#live", page)];
  const selection = getSelection();
  if (!old || !fresh || fresh.outerHTML === lastLive || (!selection.isCollapsed && old.contains(selection.anchorNode))) return;
  lastLive = fresh.outerHTML;
  const controls = (root) => findAll("a, button, summary, pre", root);
  const focused = controls(old).indexOf(document.activeElement);
  for (const open of findAll("details[id][open]", old)) page.getElementById(open.id)?.setAttribute("open", "");
  old.replaceWith(localize(fresh));
  controls(fresh)[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  const shown = findAll(".card[data-waiting]").map((card) => ["shown", card.id]);
  const response = await fetch("/waiting?" + new URLSearchParams(shown));
  if (response.status === 401) return tell("You are signed out. Run dotcall console to sign in again.");
  const { ids, settled } = await response.json();
  find("#waiting").textContent = ids.length || "";
  document.title = ids.length > 0 ? `(${ids.length}) ${title}` : title;
  for (const [id, verdict] of Object.entries(settled)) settle(document.getElementById(id), verdict);
  if ((queue && ids.join() !== lastIDs && ids.some((id) => !seen.has(id))) || (find("[data-live]") && !document.hidden)) {
    const current = await fetch(location.href);
    if (!current.ok) throw new Error(current.statusText);
    const page = await parse(current);
    if (queue) addCards(page);
    swapLive(page);
  }
  lastIDs = ids.join();
  tell("");
}

async function poll() {
  await refresh().catch(() => tell("dotcall doesn't answer, so this page may be out of date."));
  setTimeout(poll, document.hidden ? 5000 : 1000);
}

// send posts a form without leaving the page, which keeps its cards in place, or its file and its secret.
async function send(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, { method: "POST", body: new FormData(form, button) });
    if ("stay" in form.dataset && response.redirected) return location.assign(response.url);
    const page = await parse(response);
    const answer = find("#answer", page);
    if (answer) {
      find("#answer").replaceChildren(...localize(answer).childNodes);
      return find("#answer").scrollIntoView({ block: "nearest" });
    }
    if (!response.ok) return alert(find("main .note.bad, main p", page)?.textContent ?? response.statusText);
    form.closest(".card").decidedAt = Date.now();
    await refresh();
  } catch {
    alert("dotcall didn't answer. Check that it is running, and try again.");
  } finally {
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) return event.preventDefault();
  if ("decide" in form.dataset || "stay" in form.dataset) {
    event.preventDefault();
    send(form, button);
  }
});

find(".editor")?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
});

// The overview's banner follows the count beside Approvals.
if (find("#banner")) {
  new MutationObserver(() => {
    const [count, shown] = [find("#waiting").textContent, find("#banner b")];
    if (shown.textContent !== count) shown.textContent = count;
    find("#banner").hidden = !count;
  }).observe(find("#waiting"), { childList: true });
}

for (const button of navigator.clipboard ? findAll("[data-copy]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

localize(document);
const here = find(".side [aria-current]"); // on a phone, the links scroll sideways
if (here) here.parentNode.scrollLeft = here.offsetLeft - (innerWidth - here.offsetWidth) / 2;
poll();
