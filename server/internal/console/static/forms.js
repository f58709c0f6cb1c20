// Sends forms, and shows that a slow one is under way.

import { forgetDraft } from "./drafts.js";
import { refresh, signedOut } from "./live.js";
import { find, findAll, localize, parse, tell } from "./page.js";

const quietTime = 400;
let timer;

function startProgress(form, button) {
  endProgress();
  const began = Date.now();
  form.ariaBusy = "true";
  timer = setInterval(() => {
    const seconds = Math.floor((Date.now() - began) / 1000);
    find("#progress").textContent = `${button?.textContent ?? "Sent"}: working` + (seconds > 0 ? ` for ${seconds} s` : "");
  }, quietTime);
}

function endProgress() {
  clearInterval(timer);
  find("#progress").textContent = "";
  for (const form of findAll("form[aria-busy]")) form.ariaBusy = null;
}

// send posts a form without leaving the page, which keeps its cards in place, or its file and its secret.
async function send(form, button) {
  if (form.ariaBusy) return;
  const body = new FormData(form, button);
  const stays = "stay" in form.dataset;
  startProgress(form, button);
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body, redirect: stays ? "follow" : "manual" });
    if (response.status === 401) return tell(signedOut);
    if (response.redirected) {
      forgetDraft(form);
      location.assign(response.url);
      return await new Promise(() => {}); // it is busy until the next page has come
    }
    // This one has its answer, so the same values count as a new form from now on.
    form.elements.once.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
    if (response.type === "opaqueredirect") return await refresh(findAll("[data-waiting]", form).map((row) => row.id).concat(form.closest(".card").id || []));
    const page = await parse(response);
    const answer = find("#answer", page);
    if (!answer) return alert(find("main .note.bad, main p", page)?.textContent ?? response.statusText);
    find("#answer").replaceChildren(...localize(answer).childNodes);
    find("#answer").scrollIntoView({ block: "nearest" });
  } catch {
    alert("dotcall didn't answer. Check that it is running, and try again.");
  } finally {
    endProgress();
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) return event.preventDefault();
  if ("decide" in form.dataset || "stay" in form.dataset) {
    event.preventDefault();
    send(form, button);
  } else {
    startProgress(form, button);
  }
});

addEventListener("pageshow", (event) => event.persisted && endProgress());
