// Draws a scene: datasets as cards, tasks between them, and a column's path on top.

import { byId, el, fill, icon } from "./dom.js";
import { DIRECTIONS, SAME_DATA, WHOLE } from "./graph.js";
import { counted, datasetLabel, fullName, jobLabel, number } from "./labels.js";
import { SIZE, layOut, pathThrough, rowOffset } from "./layout.js";
import { litColumns } from "./trace.js";

const FOLDED_ROWS = 8;
/** A scene with more rows than this shows the columns of the chosen cards only. */
const CROWDED_ROWS = 90;
/** Kinds of lit line. A later one is drawn over an earlier one. */
const KINDS = ["chosen", "untraced", "indirect", "direct"];
const unfolded = new Set();

/** Draw the `view` that `main` has put together, and return the nodes by key, each with its box. */
export function drawScene(view, actions) {
  const { state, scene, path } = view;
  const rows = [...scene.datasets].reduce((sum, { columns }) => sum + Math.min(columns.length, FOLDED_ROWS), 0);
  const room = ({ key }) =>
    rows <= CROWDED_ROWS || [state.dataset, state.selected, state.traced].includes(key) ? FOLDED_ROWS : 0;
  const cards = new Map([...scene.datasets].map((dataset) => [dataset, planCard(dataset, path, room(dataset))]));
  const tasks = [...scene.flows].map(oriented).map((flow) => ({ key: flow.key, flow }));
  const links = tasks.flatMap((task) => {
    const ends = (direction) => task.flow[direction].map((dataset) => cards.get(dataset)).filter(Boolean);
    task.inputs = new Map(ends("upstream").map((card) => [card, { from: card, to: task, threads: new Map() }]));
    task.outputs = new Map(ends("downstream").map((card) => [card, { from: task, to: card, threads: new Map() }]));
    return [...task.inputs.values(), ...task.outputs.values()];
  });
  const nodes = [...cards.values(), ...tasks];
  layOut(nodes, links);

  if (path) threadPath(path, cards, tasks);
  const strength = (line) => KINDS.indexOf(line.dataset.lit);
  const lines = links.flatMap((link) => linesOf(link, path ? null : (state.task ?? state.selected)));
  fill(
    byId("lines"),
    lines.sort((a, b) => strength(a) - strength(b)),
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

/** Two names for the same data are drawn from the one that is written to the one that is read. */
function oriented(flow) {
  const used = (way) => DIRECTIONS.filter((side) => way[side][0].flows[side].some(({ twin }) => !twin)).length;
  return flow.twin && used(flow.twin) > used(flow) ? flow.twin : flow;
}

const litAs = (direct) => (direct === undefined ? null : direct ? "direct" : "indirect");

const placed = ({ x, y, width, height }) => ({
  left: `${x}px`,
  top: `${y}px`,
  width: `${width}px`,
  height: `${height}px`,
});

/** A long card shows its first columns and those on the path. */
function planCard(dataset, path, room) {
  const lit = litColumns(path, dataset);
  const folds = dataset.columns.length > room + 1;
  const shown = ({ name }, index) => !folds || unfolded.has(dataset) || index < room || lit.has(name);
  const rows = dataset.columns.filter(shown);
  const left = dataset.columns.length - rows.length;
  const footer = left
    ? counted(left, rows.length ? "more column" : "column")
    : folds && unfolded.has(dataset) && "Fewer columns";
  return { key: dataset.key, dataset, lit, rows, footer, onPath: lit.size > 0 };
}

/** Mark what the path runs through. Each link gets its `threads`: the kind of line for each row of its card. */
function threadPath(path, cards, tasks) {
  const tasksOfJob = Map.groupBy(tasks, ({ flow }) => flow.job);
  const light = ({ threads }, offset, kind) =>
    KINDS.indexOf(kind) > KINDS.indexOf(threads.get(offset)) && threads.set(offset, kind);
  const touch = (kind, task, links, card, column) => {
    task.onPath = card.onPath = true;
    light(links.get(card), rowOffset(card, column), kind);
  };
  // An end with no dataset leaves a line on the other side of the task alone.
  const thread = (kind, job, start, end) => {
    const [from, to] = [start, end].map(({ dataset }) => cards.get(dataset));
    const joins = ({ inputs, outputs }) => (!start.dataset || inputs.has(from)) && (!end.dataset || outputs.has(to));
    const task = tasksOfJob.get(job)?.find(joins);
    if (task && from) touch(kind, task, task.inputs, from, start.column);
    if (task && to) touch(kind, task, task.outputs, to, end.column);
    return task;
  };
  for (const read of path.downstream.reads) {
    const kind = litAs(cards.get(read.dataset)?.lit.get(read.column));
    // A DELETE needs columns of a table that it only writes.
    thread(kind, read.job, read, {}) || thread(kind, read.job, {}, read);
  }
  for (const direction of DIRECTIONS) {
    for (const { dataset, flow, next } of path[direction].untraced) {
      const ends = [{ dataset }, { dataset: next }];
      thread("untraced", flow.job, ...(direction === "upstream" ? ends.reverse() : ends));
    }
    for (const [{ job, upstream, downstream }, direct] of path[direction].edges) {
      thread(litAs(direct), job, upstream, downstream);
      if (job === SAME_DATA) thread(litAs(direct), job, downstream, upstream);
    }
  }
}

/** A link is one line to its card's header or, on the path, one to each lit row. */
function linesOf({ from, to, lanes, threads }, chosen) {
  // A task that writes what it reads has a line each way, so the one that runs back is set lower.
  const drop = from.x > to.x ? 7 : 0;
  const line = (offset, kind) => {
    const end = (node) => ({ ...node, level: (node.rows ? node.y + offset : node.level) + drop });
    return el("path", { d: pathThrough([end(from), ...lanes, end(to)]), "data-lit": kind, "data-arrow": !!to.rows });
  };
  if (threads.size) return [...threads].map(([offset, kind]) => line(offset, kind));
  return line(SIZE.header / 2, [from, to].some((node) => (node.dataset ?? node.flow.job).key === chosen) && "chosen");
}

function cardElement({ dataset, lit, rows, footer, onPath, ...box }, { state, scene, path }, actions) {
  const { key } = dataset;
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
    {
      style: placed(box),
      "aria-label": dataset.name,
      "data-key": key,
      "data-start": key === state.dataset,
      "data-chosen": key === state.selected,
      "data-on-path": onPath,
    },
    el(
      "button.head",
      {
        "data-id": key,
        "data-lit": litAs(lit.get(WHOLE)),
        title: fullName(dataset),
        // A redraw replaces this element, so a double click is told by the count of clicks.
        onclick: ({ detail }) => (detail === 2 ? actions.startAt : actions.selectDataset)(dataset),
      },
      datasetLabel(dataset),
      dataset.restricted && el("span.mark", { title: "Also used by tasks that you may not see" }, icon("lock")),
      dataset.gaps.length > 0 && gapMark(counted(dataset.gaps.length, "gap")),
    ),
    dataset.columns.length > 0 &&
      el(
        "div.rows",
        {},
        rows.map(row),
        footer && el("button.row.fold", { "data-id": `fold${key}`, tabindex: -1, onclick: fold }, footer),
      ),
    DIRECTIONS.map(more),
  );
}

function taskElement({ key, flow: { job }, onPath, ...box }, { state }, actions) {
  if (job === SAME_DATA) {
    return el(
      "div.node.task.same",
      { style: placed(box), title: "Two names for the same data", "data-on-path": onPath },
      icon("link"),
      job.name,
    );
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
