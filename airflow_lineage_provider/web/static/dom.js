// Elements are built from nodes and never from markup, so that names and SQL stay text.

const SVG = "http://www.w3.org/2000/svg";

/** `el("a.link", { href, onclick }, "text")`. Attributes and children that are null or false are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "path"].includes(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export const byId = (id) => document.getElementById(id);

/** What `web.document` wrote into the page: its settings and, in an export, the graph. */
export const [config, ...slices] = [...document.querySelectorAll("script[type='application/json']")].map(({ text }) =>
  JSON.parse(text),
);

const ICONS = {
  table: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  stream: "M2 5c2-2 4 2 6 0s4 2 6 0M2 8.5c2-2 4 2 6 0s4 2 6 0M2 12c2-2 4 2 6 0s4 2 6 0",
  column: "M6 2.5h4v11H6zM3 4v8M13 4v8",
  task: "M5 3.5v9L12.5 8z",
  gap: "M8 2.5 14 13H2zM8 6.5v3M8 11.2v.1",
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.4 10.4 13.5 13.5",
  centre: "M8 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM8 1.5V5M8 11v3.5M1.5 8H5M11 8h3.5",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  link: "M6.5 9.5l3-3M7.2 4.3l1-1a3.1 3.1 0 0 1 4.5 4.5l-1 1M8.8 11.7l-1 1a3.1 3.1 0 0 1-4.5-4.5l1-1",
  theme: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.8 4.8 0 0 0 7 7z",
  keys: "M1.5 4h13v8h-13zM5 9.5h6M4.5 6.7h.1M8 6.7h.1M11.4 6.7h.1",
  graph: "M1.5 2.5h4v4h-4zM1.5 9.5h4v4h-4zM10.5 6h4v4h-4zM5.5 4.5C9 4.5 7 8 10.5 8 7 8 9 11.5 5.5 11.5",
};

export const icon = (name) =>
  el("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, el("path", { d: ICONS[name] }));
