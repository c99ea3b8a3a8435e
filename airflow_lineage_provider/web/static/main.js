// From the address to the page: read the state, load what it needs, and draw.

import { NOTHING_SELECTED, readAddress, startingAt, watchAddress, writeAddress } from "./address.js";
import { drawScene } from "./canvas.js";
import { connectControls, showControls } from "./controls.js";
import { byId, config, el, fill, slices } from "./dom.js";
import { Graph, ServedGraph } from "./graph.js";
import { counted, datasetLabel, fullName, moment } from "./labels.js";
import { describeSelection } from "./panel.js";
import { composeScene } from "./scene.js";
import { connectSearch } from "./search.js";
import { tracePath } from "./trace.js";
import { fit, inSight, onBackgroundClick, pan, scaled } from "./viewport.js";

/** With more datasets than these, the whole graph or a DAG is not drawn, and the user picks where to start. */
const [MAX_OVERVIEW, MAX_DAG] = [40, 150];
const CATALOGUE = 60;
const graph = config.exported ? new Graph() : new ServedGraph();
slices.forEach((slice) => graph.add(slice));

let drawn = { nodes: new Map() };
let latest;

const go = (changes, anchor) => show(writeAddress(changes), anchor);

const actions = {
  goHome: () => go(startingAt({ dag: null, upstream: null, downstream: null })),
  startAt: ({ key }, selection) =>
    go(startingAt({ dataset: key, ...selection, ...(latest.dataset ? {} : { upstream: null, downstream: null }) })),
  selectDataset(dataset) {
    const start = drawn.nodes.has(dataset.key) ? { task: null } : startingAt({ dataset: dataset.key });
    go({ ...start, selected: dataset.key }, dataset);
  },
  selectColumn(dataset, name) {
    const again = latest.traced === dataset.key && latest.column === name && !latest.task && !latest.selected;
    go({ ...NOTHING_SELECTED, ...(again ? {} : { traced: dataset.key, column: name }) }, dataset);
  },
  selectJob: ({ key }) => go({ task: key, selected: null }),
  clear: () => go(NOTHING_SELECTED),
  showMore: (dataset, direction) => go({ more: [...latest.more, direction + dataset.key] }, dataset),
  changeDepth: (direction, step) => go({ [direction]: latest[direction] + step, more: null }),
  setIndirect: (indirect) => go({ indirect }),
  redraw: (dataset) => show(latest, dataset),
  fit: () => fit([...drawn.nodes.values()], null, { glide: true }),
  report: (error) => fill(byId("problem"), error.message),
};

/** Answers may come out of order, so only the latest state is drawn. */
async function show(state, anchor) {
  latest = state;
  document.body.setAttribute("aria-busy", true);
  try {
    const view = await prepare(state);
    const panel = view.scene && (await describeSelection(graph, view, actions));
    if (state === latest) draw(view, panel, anchor);
  } catch (error) {
    actions.report(error);
  }
  if (state === latest) document.body.setAttribute("aria-busy", false);
}

/** A view has a `scene` to draw, a `catalogue` to choose from, or the id of a `message`. */
async function prepare(state) {
  const starts = await startingPoints(state);
  if (!starts.length) return { state, message: state.dataset ? "unknown" : state.dag ? "empty-dag" : "empty" };
  if (starts.length > (state.dag ? MAX_DAG : MAX_OVERVIEW)) return { state, catalogue: starts.slice(0, CATALOGUE) };
  await graph.load([state.selected, state.traced].filter(Boolean).map((key) => graph.dataset(key)));
  const traced = graph.datasets.get(state.traced);
  const path = traced?.known && state.column ? await tracePath(graph, traced, state.column, state.indirect) : null;
  const own = ({ job }) => !state.dataset && (!state.dag || job.dag === state.dag);
  return { state, path, scene: await composeScene(graph, state, starts, path, own) };
}

async function startingPoints({ dataset, dag }) {
  if (!dataset) return dag ? graph.datasetsOfDag(dag) : graph.search("", CATALOGUE);
  await graph.load([graph.dataset(dataset)]);
  return [graph.dataset(dataset)].filter(({ known }) => known);
}

function draw(view, panel, anchor) {
  const { state, scene, catalogue, message } = view;
  const focused = document.activeElement;
  const hadFocus = focused.closest("#nodes, #panel");
  fill(byId("problem"));
  showControls(state, scene && (state.dataset || state.dag));
  for (const element of document.querySelectorAll(".message"))
    element.hidden = element.id !== (catalogue ? "catalogue" : message);
  const entry = (dataset) =>
    el("button.entry", { title: fullName(dataset), onclick: () => actions.startAt(dataset) }, datasetLabel(dataset));
  fill(byId("choices"), catalogue?.map(entry));
  fill(byId("panel"), panel).hidden = !panel;
  byId("panel").scrollTop = 0;
  byId("board").hidden = !scene;
  byId("legend").hidden = !view.path;
  if (!scene) return void (drawn = { nodes: new Map() });

  const tasks = new Set([...scene.flows].filter(({ twin }) => !twin).map(({ job }) => job)).size;
  fill(
    byId("summary"),
    `${counted(scene.datasets.size, "dataset")} · ${counted(tasks, "task")}`,
    config.exported && [" · exported ", moment(config.exported)],
  );
  const nodes = drawScene(view, actions);
  const key = anchor?.key ?? state.selected ?? state.traced ?? state.dataset;
  const [before, after] = [drawn.nodes.get(key), nodes.get(key)];
  if (before && after) pan(scaled(before.x - after.x), scaled(before.y - after.y));

  const again = focused.dataset.id && document.querySelector(`[data-id="${CSS.escape(focused.dataset.id)}"]`);
  if (again) again.focus();
  else if (hadFocus) (panel && hadFocus.id === "panel" ? byId("panel") : byId("stage")).focus();
  frame(view, nodes, after);
}

/** A new question is fitted to the stage, and a new path brought into sight. */
function frame({ state, path }, nodes, main) {
  const question = JSON.stringify([state.dataset, state.dag, state.upstream, state.downstream]);
  const traced = JSON.stringify([state.traced, state.column]);
  const boxes = [...nodes.values()].filter(({ onPath }) => onPath || !path);
  const stranded = traced !== drawn.traced && (path ? !boxes.every(inSight) : !boxes.some(inSight));
  if (question !== drawn.question || stranded) fit(boxes, main ?? boxes[0], { glide: drawn.nodes.has(main?.key) });
  drawn = { nodes, question, traced };
}

fill(byId("notice"), config.notice);
connectControls(actions);
connectSearch(graph, actions);
onBackgroundClick(actions.clear);
watchAddress(() => show(readAddress()));
show(readAddress());
