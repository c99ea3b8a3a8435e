// Which datasets and tasks are drawn. Around a hub most are not: they are counted, and shown on request.

import { DIRECTIONS, hopsFrom } from "./graph.js";

/** Neighbours of one dataset that are drawn at first, and added by each request for more. */
export const FAN = 8;
/** Datasets that a starting point, each direction and a column's path may each bring. */
export const BUDGET = 40;

export class Scene {
  datasets = new Set();
  flows = new Set();

  #shows = ({ flow, next }) => (this.flows.has(flow) || this.flows.has(flow.twin)) && (!next || this.datasets.has(next));

  /** Neighbours that are not drawn: datasets, and tasks that lead to no hidden dataset. */
  hidden(dataset, direction) {
    const hops = hopsFrom(dataset, direction).filter((hop) => !this.#shows(hop));
    return new Set(hops.map(({ flow, next }) => (next && !this.datasets.has(next) ? next : flow))).size;
  }

  /** Draw the next few hops from a dataset that pass `test`. */
  extend(dataset, direction, test = () => true) {
    const hops = hopsFrom(dataset, direction).filter((hop) => !this.#shows(hop) && test(hop));
    for (const { flow, next } of hops.slice(0, FAN)) {
      this.flows.add(flow);
      if (next) this.datasets.add(next);
    }
  }

  /** Extend level by level, while the budget lasts. */
  async spread(graph, roots, direction, depth, test = () => true) {
    const limit = this.datasets.size + BUDGET;
    const seen = new Set(roots);
    for (let level = 0, frontier = roots; level < depth && frontier.length; level++) {
      await graph.load(frontier);
      for (const dataset of frontier) if (this.datasets.size < limit) this.extend(dataset, direction, test);
      const hops = frontier.flatMap((dataset) => hopsFrom(dataset, direction));
      const reached = hops.filter((hop) => hop.next && this.#shows(hop) && test(hop)).map(({ next }) => next);
      frontier = [...new Set(reached)].filter((dataset) => !seen.has(dataset));
      frontier.forEach((dataset) => seen.add(dataset));
    }
  }
}

/** The scene around `roots`. Flows that pass `own` belong to it even if they lead to no dataset in it. */
export async function composeScene(graph, state, roots, path, own) {
  const scene = new Scene();
  roots.forEach((dataset) => scene.datasets.add(dataset));
  for (const direction of DIRECTIONS) await scene.spread(graph, roots, direction, state[direction]);
  for (const entry of state.more) {
    const direction = DIRECTIONS.find((name) => entry.startsWith(name));
    const dataset = direction && graph.datasets.get(entry.slice(direction.length));
    await graph.load(scene.datasets);
    if (scene.datasets.has(dataset)) scene.extend(dataset, direction);
  }
  if (path) {
    scene.datasets.add(path.dataset);
    for (const direction of DIRECTIONS) {
      const { columns, edges, untraced } = path[direction];
      const jobs = new Set([...edges.keys()].map(({ job }) => job));
      await scene.spread(graph, [path.dataset], direction, Infinity, ({ flow, next }) => jobs.has(flow.job) && columns.has(next));
      for (const [dataset, hops] of Map.groupBy(untraced, (hop) => hop.dataset)) {
        const flows = new Set(hops.map(({ flow }) => flow));
        if (scene.datasets.has(dataset) && scene.datasets.size < 2 * BUDGET) scene.extend(dataset, direction, ({ flow }) => flows.has(flow));
      }
    }
  }
  await graph.load(scene.datasets);
  for (const dataset of scene.datasets) {
    for (const direction of DIRECTIONS) {
      scene.extend(dataset, direction, ({ flow, next }) => (next ? scene.datasets.has(next) : own(flow)));
    }
  }
  return scene;
}
