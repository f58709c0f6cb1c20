// Keeps the playground's line numbers in step with its text.

import { find, make } from "./page.js";

const text = find(".editor textarea");
const gutter = find(".gutter");

// The line that failed is marked only while the text is still the one that ran.
export function markFailedLine() {
  if (!text) return;
  find(".culprit", gutter)?.classList.remove("culprit");
  if (text.value === text.defaultValue) gutter.children[find("#failing .culprit")?.dataset.line - 1]?.classList.add("culprit");
}

function number() {
  const lines = text.value.split("\n").length;
  while (gutter.children.length > lines) gutter.lastElementChild.remove();
  for (let line = gutter.children.length + 1; line <= lines; line++) gutter.append(make("span", { textContent: line }));
  text.rows = Math.max(lines + 1, 9);
  markFailedLine();
}

if (text) {
  number();
  text.addEventListener("input", number);
  text.form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) text.form.requestSubmit(find("button", text.form));
  });
}
