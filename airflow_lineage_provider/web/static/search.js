// The search box and its list of matches.

import { byId, el, fill } from "./dom.js";
import { datasetLabel, fullName } from "./labels.js";

const MATCHES = 30;
const PAUSE_MS = 80;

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

  function choose(dataset) {
    input.value = "";
    byId("stage").focus();
    actions.startAt(dataset);
  }

  async function update() {
    const text = input.value;
    await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    if (text !== input.value) return;
    const answer = await graph.search(text.trim(), MATCHES);
    if (text !== input.value || document.activeElement !== input) return;
    found = answer;
    const option = (dataset, index) =>
      el(
        "div.entry",
        { id: `match-${index}`, role: "option", title: fullName(dataset), onclick: () => choose(dataset) },
        datasetLabel(dataset),
      );
    const note = found.length === MATCHES ? "Keep typing to narrow the list." : !found.length && "No dataset matches.";
    fill(list, found.map(option), note && el("p.note", {}, note));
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
