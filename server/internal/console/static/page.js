// What the other modules share.

export const find = (selector, root = document) => root.querySelector(selector);
export const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
export const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
export const tell = (message) => (find("#toast").textContent = message);
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

export function localize(root) {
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

export async function load(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(response.statusText);
  return parse(response);
}
