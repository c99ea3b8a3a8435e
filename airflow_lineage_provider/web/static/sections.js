// The parts that the side panel is made of.

import { el, fill, icon } from "./dom.js";
import { counted, number } from "./labels.js";

const LISTED = 50;
const FILTERED_ABOVE = 12;

export function heading(mark, title, kind, onclick) {
  const close = el("button.tool", { "aria-label": "Close", title: "Close (Esc)", onclick }, icon("close"));
  return el("header", {}, mark, el("div", {}, el("small", {}, kind), el("h2", {}, title)), close);
}

export function facts(values) {
  const pairs = Object.entries(values).map(([name, value]) => value && [el("dt", {}, name), el("dd", {}, value)]);
  return el("dl", {}, pairs);
}

export function section(title, content, count = 0) {
  const head = el("h3", {}, title, count > 0 && el("span.count", {}, number(count)));
  return content.length > 0 && el("section", { "aria-label": title }, head, content);
}

export const warning = (...text) => el("p.warning", {}, icon("gap"), el("span", {}, text));

/** A list of any length, of entries with `text` and `draw()`. A long one has a filter that reaches every entry. */
export function listing(title, entries, whenEmpty) {
  if (!entries.length) return whenEmpty && section(title, [el("p.note", {}, whenEmpty)]);
  const list = el("div.list");
  const show = (filter) => {
    const found = entries.filter(({ text }) => text.toLowerCase().includes(filter.toLowerCase()));
    const shown = found.slice(0, LISTED).map(({ draw }) => draw());
    const rest = found.length - shown.length;
    fill(list, shown, rest > 0 && el("p.note", {}, `Filter to see the ${counted(rest, "other")}.`));
  };
  show("");
  const oninput = ({ target }) => show(target.value);
  const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": `Filter: ${title}`, oninput });
  return section(title, [entries.length > FILTERED_ABOVE && filter, list], entries.length);
}

/** An entry that can be clicked. Its `label` is made only if it is listed. */
export const choice = (text, label, onclick) => ({
  text,
  draw: () => el("button.entry", { title: text, onclick }, label()),
});
