// The search box and its list of matches.

import { byId, el, fill, icon } from "./dom.js";
import { caption, datasetLabel, fullName, jobLabel } from "./labels.js";

const MATCHES = 8;
const PAUSE_MS = 80;

/** By kind, each match's title and label, the dataset to start at, and what to select there. */
async function findMatches(graph, text) {
  const parts = text ? graph.searchParts(text, MATCHES) : { columns: [], tasks: [] };
  const [datasets, { columns, tasks }] = await Promise.all([graph.search(text, MATCHES), parts]);
  return {
    Datasets: datasets.map((dataset) => ({ dataset, title: fullName(dataset), label: datasetLabel(dataset) })),
    Columns: columns.map(({ dataset, name }) => ({
      dataset,
      title: `${fullName(dataset)}.${name}`,
      label: [el("span.emblem", {}, icon("column")), caption(name, dataset.name)],
      selection: { traced: dataset.key, column: name },
    })),
    Tasks: tasks.map(({ dataset, job }) => ({
      dataset,
      title: job.name,
      label: [el("span.emblem", {}, icon("task")), jobLabel(job)[1]],
      selection: { task: job.key },
    })),
  };
}

export function connectSearch(graph, actions) {
  const [input, list] = [byId("search"), byId("matches")];
  let [found, active, pending] = [[], 0, null];

  function open(isOpen) {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  }

  function activate(index) {
    active = index;
    list.querySelectorAll("[role=option]").forEach((option, i) => option.setAttribute("aria-selected", i === index));
    input.setAttribute("aria-activedescendant", `match-${index}`);
    byId(`match-${index}`)?.scrollIntoView({ block: "nearest" });
  }

  function choose({ dataset, selection }) {
    input.value = "";
    byId("stage").focus();
    actions.startAt(dataset, selection);
  }

  async function update() {
    const text = input.value;
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    if (text !== input.value) return;
    const answer = await findMatches(graph, text.trim());
    if (text !== input.value || document.activeElement !== input) return;
    found = Object.values(answer).flat();
    const option = (match) =>
      el(
        "div.entry",
        { id: `match-${found.indexOf(match)}`, role: "option", title: match.title, onclick: () => choose(match) },
        match.label,
      );
    const group = ([kind, matches]) =>
      matches.length > 0 && el("div", { role: "group", "aria-label": kind }, matches.map(option));
    const full = Object.values(answer).some(({ length }) => length === MATCHES);
    const note = full ? "Keep typing to narrow the list." : !found.length && "Nothing matches.";
    fill(list, Object.entries(answer).map(group), note && el("p.note", {}, note));
    open(true);
    activate(0);
  }

  for (const type of ["input", "focus"]) input.addEventListener(type, () => (pending = update().catch(actions.report)));
  input.addEventListener("blur", () => open(false));
  list.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && found.length) {
      event.preventDefault();
      activate((active + step + found.length) % found.length);
    } else if (event.key === "Escape") {
      byId("stage").focus();
    } else if (event.key === "Enter") {
      await pending;
      if (found[active]) choose(found[active]);
    }
  });
}
