// The side panel: what is known of the selected dataset, column or task.

import { el, icon } from "./dom.js";
import { DIRECTIONS, SAME_DATA, WHOLE, hopsFrom } from "./graph.js";
import { caption, datasetLabel, emblem, fullName, jobLabel, jobTitle, moment, nameParts, number } from "./labels.js";
import { runEntry } from "./runs.js";
import { choice, facts, heading, listing, section, warning } from "./sections.js";
import { sqlBlock } from "./sql.js";
import { MAX_PATH_DATASETS, uses } from "./trace.js";

const unique = (values) => [...new Set(values)].filter(Boolean);
const jobsOf = (parts) => unique(parts.map(({ job }) => job !== SAME_DATA && job));

/** The panel's content, or null when nothing is selected. */
export async function describeSelection(graph, { state, path }, actions) {
  const job = graph.jobs.get(state.task);
  const dataset = graph.datasets.get(state.selected);
  if (job) return describeJob(graph, job, actions);
  if (dataset?.known) return describeDataset(graph, dataset, actions);
  return path && describeColumn(graph, path, actions);
}

async function describeDataset(graph, dataset, actions) {
  const [writers, readers] = DIRECTIONS.map((direction) => jobsOf(dataset.flows[direction]));
  const neighbours = (direction, same) => {
    const hops = hopsFrom(dataset, direction).filter(({ flow }) => (flow.job === SAME_DATA) === same);
    return unique(hops.map(({ next }) => next)).map(datasetEntry(actions));
  };
  const columnEntry = ({ name, type, description }) => {
    const label = () => [caption(name, description), el("span.type", {}, type)];
    return choice(name, label, () => actions.selectColumn(dataset, name));
  };
  const written = dataset.written && moment(dataset.written);
  return [
    heading(emblem(dataset), nameParts(dataset).title, "Dataset", actions.clear),
    facts({ Name: dataset.name, Namespace: dataset.namespace, "Last written": written }),
    el("button.action", { onclick: () => actions.startAt(dataset) }, icon("centre"), "Centre the graph here"),
    leftOut([dataset]),
    listing("Gaps", dataset.gaps.map(gapEntry())),
    listing("Written by", writers.map(jobEntry(actions)), "No task is recorded."),
    listing("Read by", readers.map(jobEntry(actions)), "No task is recorded."),
    await soleWritersSql(graph, writers),
    listing("Made from", neighbours("upstream", false)),
    listing("Feeds", neighbours("downstream", false)),
    listing("Same data as", neighbours("upstream", true)),
    listing("Known columns", dataset.columns.map(columnEntry), "None is recorded."),
  ];
}

async function describeColumn(graph, path, actions) {
  const { dataset, column, upstream, downstream } = path;
  const { type, description } = dataset.columns.find(({ name }) => name === column) ?? {};
  const writers = jobsOf(dataset.edges.upstream.filter((edge) => edge.downstream.column === column));
  const { affected, writing, possible, mayWrite, spared } = impactOf(path);
  const owners = unique([affected, writing, possible, mayWrite].flat().flatMap(({ owners }) => owners)).join(", ");
  const untraced = (side) => unique(side.untraced.map(({ next }) => next)).map(datasetEntry(actions));
  return [
    heading(el("span.emblem", {}, icon("column")), column, "Column", actions.clear),
    facts({ Dataset: dataset.name, Type: type, Description: description, "Affected owners": owners }),
    leftOut([dataset, ...upstream.columns.keys(), ...downstream.columns.keys()]),
    (upstream.cut || downstream.cut) && warning(`The path goes on beyond ${number(MAX_PATH_DATASETS)} datasets.`),
    listing("Comes from", pathEntries(path, "upstream", actions), "No source column is recorded."),
    listing("May come from (columns not traced)", untraced(upstream)),
    listing("Affects", pathEntries(path, "downstream", actions), "No recorded column depends on it."),
    listing("May affect (columns not traced)", untraced(downstream)),
    listing("Affected tasks", affected.map(jobEntry(actions))),
    listing("Tasks that write it", writing.map(jobEntry(actions))),
    listing("Tasks that may be affected", possible.map(jobEntry(actions))),
    listing("Tasks that may write it", mayWrite.map(jobEntry(actions))),
    listing("Tasks that read only other columns", spared.map(jobEntry(actions))),
    listing("Gaps on the path", gapsOnPath(path)),
    await soleWritersSql(graph, writers),
  ];
}

/** The tasks that a change to the column affects, those that it may, and its dataset's other writers and readers. */
function impactOf({ dataset, column, upstream, downstream }) {
  const listed = new Set();
  const jobsNotListed = (parts) => jobsOf(parts).filter((job) => !listed.has(job) && listed.add(job));
  const readers = (answer) => dataset.usage.filter((usage) => uses(usage, new Set([column])) === answer);
  const links = [...upstream.edges.keys()].filter((edge) => edge.job === SAME_DATA);
  const names = new Set([dataset]);
  for (const link of links) if (names.has(link.downstream.dataset)) names.add(link.upstream.dataset);
  const into = (kind) => [...names].flatMap((name) => name[kind].upstream);
  return {
    affected: jobsNotListed([...downstream.edges.keys(), ...downstream.reads]),
    writing: jobsNotListed(into("edges").filter((edge) => edge.downstream.column === column)),
    possible: jobsNotListed([...downstream.untraced.map(({ flow }) => flow), ...readers(null)]),
    mayWrite: jobsNotListed(into("flows")), // a constant that is written to a column leaves no edge
    spared: jobsNotListed(readers(false)),
  };
}

async function describeJob(graph, job, actions) {
  const { description, sql, runs, inputs, outputs } = await graph.details(job);
  const owners = job.owners.join(", ");
  const history = runs.map((run) => runEntry(job, run));
  return [
    heading(el("span.emblem", {}, icon("task")), jobTitle(job), "Task", actions.clear),
    facts({ DAG: job.dag, Job: job.name, Namespace: job.namespace, Owners: owners, Description: description }),
    listing("Gaps", job.gaps.map(gapEntry())),
    section("SQL", sql.map(sqlBlock)),
    history.length > 0 && section("Recent runs", [el("ul.runs", {}, history)]),
    listing("Reads", graph.named(inputs).map(datasetEntry(actions))),
    listing("Writes", graph.named(outputs).map(datasetEntry(actions))),
  ];
}

async function soleWritersSql(graph, writers) {
  if (writers.length !== 1) return null;
  const { sql } = await graph.details(writers[0]);
  return section(`SQL of ${jobTitle(writers[0])}`, sql.map(sqlBlock));
}

function leftOut(datasets) {
  const note = (text) => el("p.warning.quiet", {}, icon("lock"), text);
  return [
    datasets.some(({ restricted }) => restricted) && note("Tasks that you may not see use this data too."),
    datasets.some(({ omitted }) => omitted?.upstream || omitted?.downstream) &&
      note("Some neighbours were not exported."),
  ];
}

/** The columns on one side of a path, the direct ones first. An indirect one says how it is used. */
function pathEntries(path, direction, actions) {
  const edgesTo = Map.groupBy(path[direction].edges.keys(), (edge) => edge[direction].dataset);
  const entry = (dataset, name, direct) => {
    const label = () => {
      const uses = edgesTo.get(dataset).filter((edge) => edge[direction].column === name && !edge.direct && !direct);
      const how = unique(uses.map(({ subtype }) => subtype.toLowerCase().replace("_", " "))).join(", ");
      const kind = direct ? "direct" : "indirect";
      return [
        caption(name === WHOLE ? "Its rows" : name, dataset.name),
        el("span.tag", { "data-lit": kind }, how || kind),
      ];
    };
    const onclick = () => (name === WHOLE ? actions.selectDataset(dataset) : actions.selectColumn(dataset, name));
    return { direct, ...choice(`${fullName(dataset)}.${name}`, label, onclick) };
  };
  return [...path[direction].columns]
    .flatMap(([dataset, columns]) => [...columns].map(([name, direct]) => entry(dataset, name, direct)))
    .sort((a, b) => b.direct - a.direct);
}

/** Upstream, the gaps of the path's own columns. Downstream, those of the tasks that it cannot be followed through. */
function gapsOnPath({ dataset, column, upstream, downstream }) {
  const sources = [[dataset, new Set([column])], ...upstream.columns].flatMap(([source, columns]) =>
    (source.gaps ?? []).filter((gap) => !gap.column || columns.has(gap.column)).map(gapEntry(source.name)),
  );
  const onPath = (each) => each === dataset || downstream.columns.has(each);
  const readers = jobsOf(downstream.untraced.filter((hop) => onPath(hop.dataset)).map(({ flow }) => flow));
  return [...sources, ...readers.flatMap((job) => job.gaps.map(gapEntry(job.name)))];
}

const gapEntry = (owner) => (gap) => {
  const place = [owner, gap.statement && `statement ${gap.statement}`, gap.column].filter(Boolean).join(", ");
  return { text: `${place} ${gap.reason}`, draw: () => warning(place && el("b", {}, `${place}: `), gap.reason) };
};

const jobEntry = (actions) => (job) => choice(job.name, jobLabel.bind(null, job), () => actions.selectJob(job));

const datasetEntry = (actions) => (dataset) =>
  choice(fullName(dataset), datasetLabel.bind(null, dataset), () => actions.selectDataset(dataset));
