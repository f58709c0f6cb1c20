// Folds settled cards, and counts the requests that are out of sight.
//
// A click must never land on another request than the one that was aimed at. So by itself,
// a card changes its size only if every button in view stays where it is.

import { find, findAll, make } from "./page.js";

// restTime lets a person see an outcome, and end a double click, before its card folds.
const restTime = 3000;

const queue = find("#queue");
const more = find(".more") ?? make("p", { className: "note warn more", hidden: true });
const unseen = make("button", { className: "unseen-count", hidden: true });
const tidy = make("button", { className: "tidy", hidden: true });
const settledAt = new WeakMap();
const errors = new Map(); // those that there was no room for yet, by request
let [pointer, scrolledAt, behind] = [null, 0, 0];

const controls = () => findAll("[data-waiting] :is(button, input[type=checkbox]), .batch:has([data-waiting]) :is(footer button, [data-every])");
const topOf = (element) => element.getBoundingClientRect().top;
const inView = (element) => topOf(element) < innerHeight && element.getBoundingClientRect().bottom > 0;
const isUnderPointer = (element) => {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return pointer && pointer.x >= left && pointer.x <= right && pointer.y >= top && pointer.y <= bottom;
};

// A button that has moved, or has just come into view, takes no click for a moment.
function rearm(list) {
  for (const control of list) control.animate({ opacity: [0.5, 0.5], pointerEvents: ["none", "none"] }, 700);
}

// tryChange makes a change, scrolls to make up for it, and takes it back if that isn't enough.
function tryChange(change, undo) {
  const [scrolled, before] = [scrollY, new Map(controls().filter(inView).map((control) => [control, topOf(control)]))];
  change();
  const [first] = before.keys();
  if (first) scrollBy(0, topOf(first) - before.get(first));
  const fresh = controls().filter((control) => inView(control) && !before.has(control));
  if ([...before].some(([control, top]) => Math.abs(topOf(control) - top) > 1) || fresh.some(isUnderPointer)) {
    undo();
    scrollTo(scrollX, scrolled);
    return false;
  }
  rearm(fresh);
  return true;
}

function fold(card) {
  card.classList.add("folded");
  if (find(".unfold", card)) return;
  const unfold = make("button", { type: "button", className: "plain unfold", textContent: "Show it again" });
  unfold.addEventListener("click", () => {
    settledAt.delete(card);
    card.classList.remove("folded");
    rearm(controls().filter(inView));
  });
  find(".meta", card).append(unfold);
}

// On a request's own page, its card stays open.
const settledCards = () =>
  findAll(".card:not(.folded, [data-waiting], :has([data-waiting]))").filter((card) => settledAt.has(card) && !card.matches("[data-own] > :first-child:not(.batch)"));

export const noteSettled = (card) => settledAt.set(card, Date.now());
export const showError = (request, error) => errors.set(request, error);

export function makeRoom() {
  if (Date.now() - scrolledAt < 300) return;
  for (const [request, error] of errors) {
    const [note, old] = [find(".why", request), find(".why", request).textContent];
    if (error === old || tryChange(() => (note.textContent = error), () => (note.textContent = old))) errors.delete(request);
  }
  const selection = getSelection();
  for (const card of settledCards()) {
    const inUse = (!selection.isCollapsed && card.contains(selection.anchorNode)) || (find("tbody details[open]", card) && inView(card));
    if (Date.now() - settledAt.get(card) > restTime && !inUse) tryChange(() => fold(card), () => card.classList.remove("folded"));
  }
}

const outOfSight = () => findAll("[data-waiting]").filter((request) => topOf(request) > innerHeight - 60 || request.getBoundingClientRect().bottom < 0);

// countUnseen is given the number of requests that the page has no room for.
export function countUnseen(left = behind) {
  behind = left;
  more.hidden = behind === 0;
  more.textContent = `${behind} more ${behind === 1 ? "request" : "requests"} behind these will appear as you decide. Stopping a run drops all of its requests.`;
  const count = outOfSight().length + behind;
  const inTheWay = settledCards().filter((card) => Date.now() - settledAt.get(card) > restTime + 1000).length;
  Object.assign(unseen, { hidden: count === 0, textContent: `${count} waiting out of sight` });
  Object.assign(tidy, { hidden: inTheWay === 0, textContent: `Fold ${inTheWay} settled` });
}

if (queue) {
  const dock = make("div", { className: "dock" });
  dock.append(tidy, unseen);
  queue.after(more, dock);
  unseen.addEventListener("click", () => {
    const hidden = outOfSight();
    (hidden.find((request) => topOf(request) > 0) ?? hidden[0] ?? more).scrollIntoView();
    rearm(controls().filter(inView));
  });
  tidy.addEventListener("click", () => {
    settledCards().forEach(fold);
    rearm(controls().filter(inView));
    countUnseen();
  });
  addEventListener("pointermove", ({ clientX: x, clientY: y }) => (pointer = { x, y }));
  addEventListener("resize", () => countUnseen());
  addEventListener("scroll", () => {
    scrolledAt = Date.now();
    countUnseen();
  });
}
