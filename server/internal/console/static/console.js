// Keeps the console's pages current. They all work without it.

import "./drafts.js";
import "./editor.js";
import "./forms.js";
import { poll } from "./live.js";
import { find, findAll, localize } from "./page.js";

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
