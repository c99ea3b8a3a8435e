// A column's whole path, up and down. It finds what `airflow-lineage upstream --column` and `downstream` do.

import { keyOf } from "./address.js";
import { DIRECTIONS, SAME_DATA, WHOLE, hopsFrom } from "./graph.js";

export const MAX_PATH_DATASETS = 5000;

const opposite = (direction) => DIRECTIONS.find((other) => other !== direction);

/**
 * For each direction, the `columns` (by dataset, then name) and `edges` on the path, nearest first.
 * Each maps to true if values flow all the way, and to false if a join, filter or the like lies between.
 * `untraced` are the hops whose column lineage is missing or has a gap, and all beyond them: the path may go on there.
 * `reads` are the columns on the path that a job downstream needs, even if it writes nothing from them.
 */
export async function tracePath(graph, dataset, column, withIndirect) {
  const path = { dataset, column };
  for (const direction of DIRECTIONS) {
    const side = (path[direction] = { columns: new Map(), edges: new Map(), cut: false });
    await follow(graph, side, { dataset, column }, direction, true);
    if (withIndirect) await follow(graph, side, { dataset, column }, direction, false);
    const names = (each) => [...(each === dataset ? [column] : []), ...(side.columns.get(each)?.keys() ?? [])];
    const reached = [...new Set([dataset, ...side.columns.keys()])].map((each) => [each, new Set(names(each))]);
    side.reads = direction === "downstream" ? reached.flatMap((pair) => readsOf(...pair)) : [];
    side.untraced = reached.flatMap((pair) => untracedHops(...pair, direction));
    await followDatasets(graph, side, direction);
  }
  return path;
}

/** Whether a job needs one of these columns of a dataset: true, false, or null if that is not known. */
export function uses({ columns, complete }, names) {
  if (names.has(WHOLE) || columns.some((name) => names.has(name))) return true;
  const stems = new Set([...names].map(stem));
  return complete && !columns.some((name) => stems.has(stem(name))) ? false : null;
}

/** Sources may spell one column in different cases, and one may name a struct where another names its field. */
const stem = (name) => name.toLowerCase().split(".")[0];

/** A change of rows matters to every reader. */
const readsOf = (dataset, names) =>
  dataset.usage.flatMap(({ job, columns }) =>
    [...columns, WHOLE].filter((column) => names.has(column)).map((column) => ({ job, dataset, column })),
  );

/** Past a job whose columns are not known, whole datasets are followed. */
async function followDatasets(graph, side, direction) {
  const seen = new Set();
  for (let hops = side.untraced; hops.length && !side.cut;) {
    const frontier = [...new Set(hops.map(({ next }) => next))].filter((next) => next && !seen.has(next));
    frontier.forEach((dataset) => seen.add(dataset));
    const linked = new Set(hops.filter(({ flow, next }) => flow.table === next).map(({ next }) => next));
    await graph.load(frontier);
    const isOnward = (dataset, { flow, next }) =>
      !flow.twin || !(seen.has(next) || (linked.has(dataset) && flow.table === dataset));
    hops = frontier.flatMap((dataset) =>
      hopsFrom(dataset, direction).flatMap((hop) => (isOnward(dataset, hop) ? [{ dataset, ...hop }] : [])),
    );
    side.untraced = side.untraced.concat(hops);
    side.cut = hops.length > 0 && seen.size > MAX_PATH_DATASETS;
  }
}

async function follow(graph, side, start, direction, direct) {
  const seen = new Map([[start.dataset, new Set([start.column])]]);
  for (let frontier = [start]; frontier.length && !side.cut;) {
    await graph.load(frontier.map(({ dataset }) => dataset));
    const byDataset = Map.groupBy(frontier, ({ dataset }) => dataset);
    frontier = [];
    for (const [dataset, ends] of byDataset) {
      for (const edge of [
        ...edgesOnward(dataset, ends, direction, direct),
        ...edgesToSameData(dataset, ends, direction),
      ]) {
        const end = edge[direction];
        const known = seen.get(end.dataset)?.has(end.column);
        if (known && edge.job === SAME_DATA) continue;
        if (!side.edges.has(edge)) side.edges.set(edge, direct);
        if (known) continue;
        seen.set(end.dataset, (seen.get(end.dataset) ?? new Set()).add(end.column));
        const columns = side.columns.get(end.dataset) ?? new Map();
        side.columns.set(end.dataset, columns.set(end.column, columns.get(end.column) ?? direct));
        frontier.push(end);
      }
    }
    side.cut = frontier.length > 0 && side.columns.size > MAX_PATH_DATASETS;
  }
}

/** What picks a dataset's rows bears on every one of its columns. */
function edgesOnward(dataset, ends, direction, direct) {
  const names = new Set(ends.map(({ column }) => column));
  return dataset.edges[direction].filter((edge) => {
    const near = edge[opposite(direction)].column;
    if (direct) return edge.direct && names.has(near);
    return names.has(near) || (direction === "upstream" ? near === WHOLE : names.has(WHOLE));
  });
}

/** A file's column is its table's column, but not that of the table's other files. */
function edgesToSameData(dataset, ends, direction) {
  return hopsFrom(dataset, direction)
    .filter(({ flow }) => flow.twin)
    .flatMap(({ flow, next }) =>
      ends
        .filter(({ linked }) => !(linked && flow.table === dataset))
        .map((end) => ({
          job: SAME_DATA,
          direct: true,
          [opposite(direction)]: end,
          [direction]: { dataset: next, column: end.column, linked: true },
        })),
    );
}

function untracedHops(dataset, names, direction) {
  const edgesOfJob = Map.groupBy(dataset.edges[direction], ({ job }) => job);
  const traced = new Map(
    [...edgesOfJob].map(([job, edges]) => [job, new Set(edges.map((edge) => edge[direction].dataset))]),
  );
  const used = new Map(direction === "downstream" ? dataset.usage.map((usage) => [usage.job, uses(usage, names)]) : []);
  const unknown = ({ flow: { job }, next }) => {
    if (used.get(job) === false || (used.get(job) && !next)) return false;
    return !traced.get(job)?.has(next) || inDoubt(job.gaps, edgesOfJob.get(job), dataset, names, next, direction);
  };
  const hops = hopsFrom(dataset, direction).filter((hop) => !hop.flow.twin && unknown(hop));
  return hops.map((hop) => ({ dataset, ...hop }));
}

/** A gap may hide an edge, as when `SELECT *, x` has one for `x` alone. */
function inDoubt(gaps, edges, dataset, names, next, direction) {
  const relevant = gaps.filter((gap) => !gap.dataset || [dataset.key, next.key].includes(keyOf(gap.dataset)));
  if (!relevant.length) return false;
  if (direction === "downstream") {
    const bears = ({ upstream }) => names.has(upstream.column) || names.has(WHOLE);
    return !edges.some((edge) => edge.downstream.dataset === next && bears(edge));
  }
  const sourceless = [...names].some((name) => !edges.some(({ downstream }) => downstream.column === name));
  return relevant.some((gap) => (gap.column ? names.has(gap.column) : sourceless));
}

/** A dataset's columns on the path, each with whether it is on it directly. */
export function litColumns(path, dataset) {
  const lit = new Map();
  for (const direction of path ? DIRECTIONS : []) {
    for (const [name, direct] of path[direction].columns.get(dataset) ?? []) lit.set(name, direct || !!lit.get(name));
  }
  return path?.dataset === dataset ? lit.set(path.column, true) : lit;
}
