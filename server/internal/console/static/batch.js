// Selection in a table of requests. A table never gains a row, so "All" means those that the person can see in it.

import { find, findAll } from "./page.js";

const boxesOf = (batch) => findAll("[data-waiting] [name=id]", batch);
let lastTicked;

export function updateBatch(batch) {
  const boxes = boxesOf(batch);
  const selected = boxes.filter((box) => box.checked).length;
  const every = find("[data-every]", batch);
  every.parentNode.hidden = false;
  every.checked = selected > 0 && selected === boxes.length;
  every.indeterminate = selected > 0 && selected < boxes.length;
  for (const button of findAll(".actions button", batch)) button.disabled = selected === 0;
  const outcomes = Object.groupBy(findAll(".fate:not(:empty)", batch), (fate) => fate.textContent.split(",")[0]);
  const say = (selector, text) => find(selector, batch).textContent !== text && (find(selector, batch).textContent = text);
  say(".tally", `${selected} of ${boxes.length} selected`);
  say(".verdict", boxes.length > 0 ? "" : Object.entries(outcomes).map(([outcome, rows]) => `${rows.length} ${outcome}`).join(", "));
}

document.addEventListener("click", ({ target, shiftKey }) => {
  const batch = target.closest?.(".batch");
  if (!batch || target.type !== "checkbox") return;
  const boxes = boxesOf(batch);
  const ends = [boxes.indexOf(lastTicked), boxes.indexOf(target)];
  const range = shiftKey && !ends.includes(-1) ? boxes.slice(Math.min(...ends), Math.max(...ends) + 1) : [];
  for (const box of "every" in target.dataset ? boxes : range) box.checked = target.checked;
  lastTicked = target;
  updateBatch(batch);
});
