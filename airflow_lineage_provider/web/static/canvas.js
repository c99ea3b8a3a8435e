// Draws a scene: datasets as cards, tasks between them, and a column's path on top.

import { byId, el, fill, icon } from "./dom.js";
import { DIRECTIONS, SAME_DATA, WHOLE } from "./graph.js";
import { counted, datasetLabel, fullName, jobLabel, number } from "./labels.js";
import { SIZE, layOut, levelOf, pathThrough } from "./layout.js";
import { litColumns } from "./trace.js";

const FOLDED_ROWS = 8;
const unfolded = new Set();

/** Draw the `view` that `main` has put together, and return the nodes by key, each with its box. */
export function drawScene(view, actions) {
  const { scene, path } = view;
  const cards = new Map([...scene.datasets].map((dataset) => [dataset, planCard(dataset, path)]));
  const tasks = [...scene.flows].map((flow) => ({ key: flow.key, flow }));
  const links = tasks.flatMap((task) => {
    const ends = (direction) => task.flow[direction].map((dataset) => cards.get(dataset)).filter(Boolean);
    task.inputs = new Map(ends("upstream").map((card) => [card, { from: card, to: task }]));
    task.outputs = new Map(ends("downstream").map((card) => [card, { from: task, to: card }]));
    return [...task.inputs.values(), ...task.outputs.values()];
  });
  const nodes = [...cards.values(), ...tasks];
  layOut(nodes, links);

  const threads = path ? threadsOf(path, cards, tasks) : [];
  for (const node of threads.flatMap((thread) => thread.nodes)) node.onPath = true;
  const picked = (node) => !path && (node.dataset?.key ?? node.flow.job.key) === (view.state.task ?? view.state.selected);
  fill(
    byId("lines"),
    links.map(({ from, to, lanes }) =>
      el("path.link", { d: pathThrough([from, ...lanes, to]), "data-lit": picked(from) || picked(to), "data-arrow": !!to.rows }),
    ),
    threads.map(({ boxes, kind }) => el("path.thread", { d: pathThrough(boxes), "data-lit": kind })),
  );
  nodes.sort((a, b) => a.x - b.x || a.y - b.y);
  fill(
    byId("nodes"),
    nodes.map((node) => (node.rows ? cardElement : taskElement)(node, view, actions)),
  );
  byId("world").classList.toggle("tracing", !!path);
  for (const [name, pixels] of Object.entries(SIZE)) byId("world").style.setProperty(`--${name}`, `${pixels}px`);
  return new Map(nodes.map((node) => [node.key, node]));
}

const litAs = (direct) => (direct === undefined ? null : direct ? "direct" : "indirect");

const placed = ({ x, y, width, height }) => ({ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });

/** A long card shows its first columns and those on the path. */
function planCard(dataset, path) {
  const lit = litColumns(path, dataset);
  const folds = dataset.columns.length > FOLDED_ROWS + 1;
  const shown = ({ name }, index) => !folds || unfolded.has(dataset) || index < FOLDED_ROWS || lit.has(name);
  const rows = dataset.columns.filter(shown);
  const left = dataset.columns.length - rows.length;
  const footer = left ? counted(left, "more column") : unfolded.has(dataset) && "Fewer columns";
  return { key: dataset.key, dataset, lit, rows, footer, onPath: lit.size > 0 };
}

/** One line for each pair of rows on the path, the strongest kind last. It runs through its task. */
function threadsOf(path, cards, tasks) {
  const tasksOfJob = Map.groupBy(tasks, ({ flow }) => flow.job);
  const threads = new Map();
  const add = (kind, job, start, end) => {
    const [from, to] = [start, end].map(({ dataset }) => cards.get(dataset));
    const task = tasksOfJob.get(job)?.find(({ inputs, outputs }) => inputs.has(from) && outputs.has(to));
    if (!task) return;
    const row = (card, { column }) => ({ ...card, level: levelOf(card, column) });
    const via = from === to ? [] : [...task.inputs.get(from).lanes, task, ...task.outputs.get(to).lanes];
    const key = JSON.stringify([task.key, from.key, start.column, to.key, end.column]);
    if (threads.get(key)?.kind !== "direct") threads.set(key, { kind, nodes: [from, task, to], boxes: [row(from, start), ...via, row(to, end)] });
  };
  for (const direction of DIRECTIONS) {
    for (const { dataset, flow, next } of path[direction].untraced) {
      add("untraced", flow.job, ...(direction === "upstream" ? [next, dataset] : [dataset, next]).map((dataset) => ({ dataset })));
    }
    for (const [{ job, upstream, downstream }, direct] of path[direction].edges) {
      add(litAs(direct), job, upstream, downstream);
      if (job === SAME_DATA) add(litAs(direct), job, downstream, upstream);
    }
  }
  return [...threads.values()].sort((a, b) => (a.kind === "direct") - (b.kind === "direct"));
}

function cardElement({ dataset, lit, rows, footer, onPath, ...box }, { state, scene, path }, actions) {
  const { key } = dataset;
  const chosen = key === state.selected && !state.task;
  const unclear = new Set(dataset.gaps.map(({ column }) => column));
  const row = ({ name, type }) =>
    el(
      "button.row",
      {
        "data-id": `${key}:${name}`,
        "data-lit": litAs(lit.get(name)),
        "aria-pressed": `${path?.dataset === dataset && path.column === name}`,
        tabindex: -1,
        title: name,
        onclick: () => actions.selectColumn(dataset, name),
      },
      el("span.name", {}, name),
      unclear.has(name) && gapMark("Where this column comes from is not fully known"),
      el("span.type", {}, type),
    );
  const fold = () => {
    unfolded.delete(dataset) || unfolded.add(dataset);
    actions.redraw(dataset);
  };
  const more = (direction) => {
    const count = scene.hidden(dataset, direction);
    const all = count + (dataset.omitted?.[direction] ?? 0);
    const label = `${number(all)} hidden ${direction}: ${count ? "show more" : "not in this export"}`;
    const onclick = () => actions.showMore(dataset, direction);
    const attributes = { "data-id": direction + key, title: label, "aria-label": label, disabled: !count, onclick };
    return all > 0 && el(`button.more.${direction}`, attributes, `+${number(all)}`);
  };
  return el(
    "section.node.card",
    { style: placed(box), "aria-label": dataset.name, "data-start": key === state.dataset, "data-chosen": chosen, "data-on-path": onPath },
    el(
      "button.head",
      {
        "data-id": key,
        "data-lit": litAs(lit.get(WHOLE)),
        title: fullName(dataset),
        onclick: () => actions.selectDataset(dataset),
        ondblclick: () => actions.startAt(dataset),
      },
      datasetLabel(dataset),
      dataset.restricted && el("span.mark", { title: "Also used by tasks that you may not see" }, icon("lock")),
      dataset.gaps.length > 0 && gapMark(counted(dataset.gaps.length, "gap")),
    ),
    rows.length > 0 &&
      el("div.rows", {}, rows.map(row), footer && el("button.row.fold", { "data-id": `fold${key}`, tabindex: -1, onclick: fold }, footer)),
    DIRECTIONS.map(more),
  );
}

function taskElement({ key, flow: { job }, onPath, ...box }, { state }, actions) {
  if (job === SAME_DATA) {
    return el("div.node.task.same", { style: placed(box), title: "Two names for the same data", "data-on-path": onPath }, icon("link"), job.name);
  }
  return el(
    "button.node.task",
    {
      style: placed(box),
      "data-id": key,
      "data-chosen": job.key === state.task,
      "data-on-path": onPath,
      "data-foreign": !!state.dag && job.dag !== state.dag,
      title: job.name,
      onclick: () => actions.selectJob(job),
    },
    jobLabel(job),
    job.gaps.length > 0 && gapMark(counted(job.gaps.length, "gap")),
  );
}

const gapMark = (title) => el("span.mark.gap", { title, role: "img" }, icon("gap"));
