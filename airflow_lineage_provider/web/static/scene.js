// Which datasets and tasks are drawn. Around a hub most are not: they are counted, and shown on request.

import { DIRECTIONS, hopsFrom } from "./graph.js";

/** Neighbours of one dataset that are drawn at first, and added by each request for more. */
const FAN = 12;
/** About how many datasets one walk may add: by depth, along a column's values, and along its indirect edges. */
const BUDGET = { depth: 40, direct: 60, indirect: 12 };

export class Scene {
  datasets = new Set();
  flows = new Set();

  #shows = ({ flow, next }) =>
    (this.flows.has(flow) || this.flows.has(flow.twin)) && (!next || this.datasets.has(next));

  /** Neighbours that are not drawn: datasets, and tasks that lead to no hidden dataset. */
  hidden(dataset, direction) {
    const hops = hopsFrom(dataset, direction).filter((hop) => !this.#shows(hop));
    return new Set(hops.map(({ flow, next }) => (next && !this.datasets.has(next) ? next : flow))).size;
  }

  /** Draw the first few of these hops that are not drawn yet. */
  extend(hops) {
    for (const { flow, next } of hops.filter((hop) => !this.#shows(hop)).slice(0, FAN)) {
      this.flows.add(flow);
      if (next) this.datasets.add(next);
    }
  }

  /** Walk level by level along the hops that pass `test`. */
  async spread(graph, roots, direction, { depth = Infinity, budget, test = () => true }) {
    const limit = this.datasets.size + budget;
    const seen = new Set(roots);
    for (let level = 0, frontier = roots; level < depth && frontier.length; level++) {
      await graph.load(frontier);
      frontier = frontier.flatMap((dataset) => {
        const hops = hopsFrom(dataset, direction).filter(test);
        if (this.datasets.size < limit) this.extend(hops.slice(0, FAN));
        return hops
          .filter(this.#shows)
          .flatMap(({ next }) => (next && !seen.has(next) && seen.add(next) ? [next] : []));
      });
    }
  }
}

/** The scene around `roots`. Flows that pass `own` belong to it even if they lead to no dataset. */
export async function composeScene(graph, state, roots, path, own) {
  const scene = new Scene();
  roots.forEach((dataset) => scene.datasets.add(dataset));
  for (const direction of DIRECTIONS) {
    await scene.spread(graph, roots, direction, { depth: state[direction], budget: BUDGET.depth });
  }
  if (path) await addPath(graph, scene, path);
  for (const entry of state.more) {
    const direction = DIRECTIONS.find((name) => entry.startsWith(name));
    const dataset = direction && graph.datasets.get(entry.slice(direction.length));
    await graph.load(scene.datasets);
    if (scene.datasets.has(dataset)) scene.extend(hopsFrom(dataset, direction));
  }
  await graph.load(scene.datasets);
  const inside = ({ flow, next }) => (next ? scene.datasets.has(next) : own(flow));
  for (const dataset of scene.datasets) {
    for (const direction of DIRECTIONS) scene.extend(hopsFrom(dataset, direction).filter(inside));
  }
  return scene;
}

async function addPath(graph, scene, path) {
  scene.datasets.add(path.dataset);
  for (const kind of ["direct", "indirect"]) {
    for (const direction of DIRECTIONS) {
      const edges = [...path[direction].edges].flatMap(([edge, direct]) =>
        direct || kind === "indirect" ? [edge] : [],
      );
      const [jobs, ends] = [
        new Set(edges.map(({ job }) => job)),
        new Set(edges.map((edge) => edge[direction].dataset)),
      ];
      const readers = new Set(path[direction].reads.map(({ job }) => job));
      const test = ({ flow, next }) => (next ? jobs.has(flow.job) && ends.has(next) : readers.has(flow.job));
      await scene.spread(graph, [path.dataset], direction, { budget: BUDGET[kind], test });
    }
  }
}
