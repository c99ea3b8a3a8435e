// The side panel: what is known of the selected dataset, column or task.

import { host } from "./address.js";
import { config, el, fill, icon } from "./dom.js";
import { DIRECTIONS, SAME_DATA, WHOLE, hopsFrom } from "./graph.js";
import {
  caption,
  counted,
  datasetLabel,
  duration,
  emblem,
  fullName,
  jobLabel,
  jobTitle,
  moment,
  nameParts,
  number,
  stateDot,
  stateName,
} from "./labels.js";
import { sqlBlock } from "./sql.js";
import { MAX_PATH_DATASETS } from "./trace.js";

const LISTED = 50;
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
  const jobs = (direction) => jobsOf(dataset.flows[direction]);
  const neighbours = (direction, same = false) =>
    unique(hopsFrom(dataset, direction).map(({ flow, next }) => !!flow.twin === same && next)).map(
      datasetEntry(actions),
    );
  const column = ({ name, type, description }) => ({
    text: name,
    label: () => [caption(name, description), el("span.type", {}, type)],
    onclick: () => actions.selectColumn(dataset, name),
  });
  return [
    heading(emblem(dataset), nameParts(dataset).title, "Dataset", actions),
    facts({
      Name: dataset.name,
      Namespace: dataset.namespace,
      "Last written": dataset.written && moment(dataset.written),
    }),
    el("button.action", { onclick: () => actions.startAt(dataset) }, icon("centre"), "Centre the graph here"),
    warnings(dataset, dataset.gaps),
    listing("Written by", jobs("upstream").map(jobEntry(actions)), "No recorded task writes it."),
    listing("Read by", jobs("downstream").map(jobEntry(actions)), "No recorded task reads it."),
    await soleWritersSql(graph, jobs("upstream")),
    listing("Made from", neighbours("upstream")),
    listing("Feeds", neighbours("downstream")),
    listing("Same data as", neighbours("upstream", true)),
    listing("Columns", dataset.columns.map(column), "Its columns are not known."),
  ];
}

async function describeColumn(graph, path, actions) {
  const { dataset, column } = path;
  const { type, description } = dataset.columns.find(({ name }) => name === column) ?? {};
  const edges = dataset.edges.upstream.filter(({ downstream }) => downstream.column === column);
  const entries = (direction) => {
    const uses = Map.groupBy(path[direction].edges.keys(), (edge) => edge[direction].dataset);
    const all = [...path[direction].columns].flatMap(([other, columns]) =>
      [...columns].map(([name, direct]) => ({ other, name, direct })),
    );
    return all
      .sort((a, b) => b.direct - a.direct)
      .map(({ other, name, direct }) => ({
        text: `${fullName(other)}.${name}`,
        label: () => {
          const indirect = uses.get(other).filter((edge) => edge[direction].column === name && !edge.direct);
          const how = unique(indirect.map(({ subtype }) => subtype.toLowerCase().replace("_", " "))).join(", ");
          const tag = el(
            "span.tag",
            { "data-lit": direct ? "direct" : "indirect" },
            direct ? "direct" : how || "indirect",
          );
          return [caption(name === WHOLE ? "Its rows" : name, other.name), tag];
        },
        onclick: () => (name === WHOLE ? actions.selectDataset(other) : actions.selectColumn(other, name)),
      }));
  };
  const reached = DIRECTIONS.flatMap((direction) => [...path[direction].columns.keys()]);
  const untraced = (direction) =>
    unique(path[direction].untraced.map(({ flow, next }) => next ?? flow.job)).map((end) =>
      (end.owners ? jobEntry : datasetEntry)(actions)(end),
    );
  const affected = jobsOf([...path.downstream.edges.keys(), ...path.downstream.untraced.map(({ flow }) => flow)]);
  return [
    heading(el("span.emblem", {}, icon("column")), column, "Column", actions),
    facts({
      Dataset: dataset.name,
      Type: type,
      Description: description,
      "Affected owners": unique(affected.flatMap(({ owners }) => owners)).join(", "),
    }),
    warnings(
      { restricted: [dataset, ...reached].some(({ restricted }) => restricted) },
      dataset.gaps.filter((gap) => [null, column].includes(gap.column)),
    ),
    DIRECTIONS.some((direction) => path[direction].cut) &&
      el("p.warning", {}, icon("gap"), `The path goes on beyond the nearest ${number(MAX_PATH_DATASETS)} datasets.`),
    listing("Comes from", entries("upstream"), "No source column is recorded."),
    listing("May come from (columns not traced)", untraced("upstream")),
    listing("Affects", entries("downstream"), "No recorded column depends on it."),
    listing("May affect (columns not traced)", untraced("downstream")),
    listing("Affected tasks", affected.map(jobEntry(actions))),
    await soleWritersSql(graph, jobsOf(edges)),
  ];
}

async function describeJob(graph, job, actions) {
  const { description, sql, runs, inputs, outputs } = await graph.details(job);
  const datasets = (ids) => graph.named(ids).map(datasetEntry(actions));
  return [
    heading(el("span.emblem", {}, icon("task")), jobTitle(job), "Task", actions),
    facts({
      DAG: job.dag,
      Job: job.name,
      Namespace: job.namespace,
      Owners: job.owners.join(", "),
      Description: description,
    }),
    warnings({}, job.gaps),
    sql.length > 0 && section("SQL", null, sql.map(sqlBlock)),
    runs.length > 0 &&
      section(
        "Recent runs",
        null,
        el(
          "ul.runs",
          {},
          runs.map((run) => runEntry(run)),
        ),
      ),
    listing("Reads", datasets(inputs)),
    listing("Writes", datasets(outputs)),
  ];
}

async function soleWritersSql(graph, writers) {
  const { sql } = writers.length === 1 ? await graph.details(writers[0]) : { sql: [] };
  return sql.length > 0 && section(`SQL of ${jobTitle(writers[0])}`, null, sql.map(sqlBlock));
}

function runEntry(run) {
  const notes = [
    stateName(run.state),
    run.started && run.ended && duration((new Date(run.ended) - new Date(run.started)) / 1000),
    run.attempt > 1 && `try ${run.attempt}`,
    run.index !== null && `map index ${run.index}`,
  ];
  const log = logAddress(run);
  return el(
    "li",
    {},
    stateDot(run.state),
    caption(moment(run.started ?? run.ended), notes.filter(Boolean).join(" · ")),
    log &&
      el("a", { href: log, target: "_blank", rel: "noopener noreferrer", title: log, onclick: followFromFrame }, "Log"),
    run.error && el("p.error", {}, run.error),
  );
}

/** A stored address is anyone's text, so it is a link only if it is a web address. Airflow's own page needs none. */
function logAddress({ dag, run, task, index, attempt, log }) {
  if (config.inAirflow && dag && run && task) {
    const parts = ["dags", dag, "runs", run, "tasks", task, ...(index !== null ? ["mapped", index] : [])];
    return new URL(
      `../${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(attempt ? { try_number: attempt } : {})}`,
      location,
    ).href;
  }
  return /^https?:\/\//i.test(log) ? log : null;
}

/** Airflow's frame opens no tabs, so there the link is followed from Airflow's own document. */
function followFromFrame(event) {
  if (host === window) return;
  event.preventDefault();
  host.document.importNode(event.currentTarget).click();
}

function heading(mark, title, kind, actions) {
  const close = el(
    "button.tool",
    { "aria-label": "Close", title: "Close (Esc)", onclick: actions.clear },
    icon("close"),
  );
  return el("header", {}, mark, el("div", {}, el("small", {}, kind), el("h2", {}, title)), close);
}

function facts(values) {
  return el(
    "dl",
    {},
    Object.entries(values).map(([name, value]) => value && [el("dt", {}, name), el("dd", {}, value)]),
  );
}

function warnings({ restricted, omitted }, gaps) {
  const place = ({ statement, column }) => [statement && `Statement ${statement}`, column].filter(Boolean).join(", ");
  const gap = (found) =>
    el("p.warning", {}, icon("gap"), el("span", {}, place(found) && el("b", {}, `${place(found)}: `), found.reason));
  return [
    restricted &&
      el("p.warning.quiet", {}, icon("lock"), "Tasks that you may not see use this data too, and are left out."),
    DIRECTIONS.map(
      (way) =>
        omitted?.[way] > 0 &&
        el("p.warning.quiet", {}, `This export leaves out ${counted(omitted[way], `${way} neighbour`)}.`),
    ),
    gaps.length > 0 && section("Gaps", gaps.length, gaps.map(gap)),
  ];
}

const section = (title, count, ...content) =>
  el(
    "section",
    { "aria-label": title },
    el("h3", {}, title, count > 0 && el("span.count", {}, number(count))),
    content,
  );

const jobEntry = (actions) => (job) => ({
  text: job.name,
  label: () => jobLabel(job),
  onclick: () => actions.selectJob(job),
});

const datasetEntry = (actions) => (dataset) => ({
  text: fullName(dataset),
  label: () => datasetLabel(dataset),
  onclick: () => actions.selectDataset(dataset),
});

/** A list of any length: a long one scrolls, and has a filter that reaches every entry. */
function listing(title, entries, whenEmpty) {
  if (!entries.length) return whenEmpty && section(title, 0, el("p.note", {}, whenEmpty));
  const list = el("div.list");
  const show = (filter) => {
    const found = entries.filter(({ text }) => text.toLowerCase().includes(filter.toLowerCase()));
    fill(
      list,
      found.slice(0, LISTED).map(({ text, label, onclick }) => el("button.entry", { title: text, onclick }, label())),
      found.length > LISTED && el("p.note", {}, `Filter to see the ${counted(found.length - LISTED, "other")}.`),
    );
  };
  show("");
  const filter = {
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter: ${title}`,
    oninput: ({ target }) => show(target.value),
  };
  return section(title, entries.length, entries.length > 12 && el("input", filter), list);
}
