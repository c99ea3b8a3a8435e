// The part of the lineage graph that has been read so far, from the server or from the exported file.

import { keyOf } from "./address.js";
import { fullName } from "./labels.js";

export const DIRECTIONS = ["upstream", "downstream"];
export const WHOLE = "*";
const BATCH = 500;

/** Stands where a job would, between two names for the same data. */
export const SAME_DATA = { key: "same data", name: "Same data", gaps: [], owners: [] };

function holds(name, text) {
  const words = text.toLowerCase().split(/\s+/);
  return words.every((word) => name.toLowerCase().includes(word));
}

const shortest = (found, limit, name) => found.sort((a, b) => name(a).length - name(b).length).slice(0, limit);

/** The graph in the page's own data blocks. */
export class Graph {
  datasets = new Map();
  jobs = new Map();
  #flows = new Map();

  dataset(key) {
    if (!this.datasets.has(key)) {
      const [namespace, name] = JSON.parse(key);
      const sides = () => ({ upstream: [], downstream: [] });
      this.datasets.set(key, { key, namespace, name, flows: sides(), edges: sides(), usage: [], known: false });
    }
    return this.datasets.get(key);
  }

  job({ id, ...facts }) {
    const [key, [namespace, name]] = [keyOf(id), id];
    if (!this.jobs.has(key)) this.jobs.set(key, { key, namespace, name, ...facts });
    return this.jobs.get(key);
  }

  named(ids) {
    return ids.map((id) => this.dataset(keyOf(id)));
  }

  /** Take in a slice, as `web.slices` writes it. Those from a server overlap. */
  add(slice) {
    if (slice.jobs) this.#addJobs(slice);
    for (const { id, ...facts } of slice.datasets ?? []) {
      const usage = facts.usage
        .map(([job, columns, complete]) => ({ job: this.jobs.get(keyOf(job)), columns, complete }))
        .filter(({ job }) => job);
      Object.assign(this.dataset(keyOf(id)), facts, { usage, known: true });
    }
  }

  #addJobs(slice) {
    const datasets = this.named(slice.names);
    const jobs = slice.jobs.map((job) => this.job(job));
    for (const [job, ...sides] of slice.flows)
      this.#addFlow(jobs[job], ...sides.map((side) => side.map((i) => datasets[i])));
    for (const link of slice.links) {
      const [place, table] = link.map((i) => datasets[i]);
      const [there, back] = [this.#addFlow(SAME_DATA, [place], [table]), this.#addFlow(SAME_DATA, [table], [place])];
      Object.assign(there, { table, twin: back });
      Object.assign(back, { table, twin: there });
    }
    for (const [job, source, from, target, to, type, subtype] of slice.edges) {
      const upstream = { dataset: datasets[source], column: from };
      const downstream = { dataset: datasets[target], column: to };
      // An end that is known got this edge with its own slice.
      if (upstream.dataset.known || downstream.dataset.known) continue;
      const edge = { job: jobs[job], upstream, downstream, direct: type === "DIRECT", subtype };
      upstream.dataset.edges.downstream.push(edge);
      downstream.dataset.edges.upstream.push(edge);
    }
  }

  #addFlow(job, upstream, downstream) {
    const key = JSON.stringify([job.key, ...[upstream, downstream].map((side) => side.map((dataset) => dataset.key))]);
    if (!this.#flows.has(key)) {
      const flow = { key, job, upstream, downstream };
      this.#flows.set(key, flow);
      for (const input of upstream) input.flows.downstream.push(flow);
      for (const output of downstream) output.flows.upstream.push(flow);
    }
    return this.#flows.get(key);
  }

  /** Make sure of these datasets' columns, flows and edges. One that does not exist stays not `known`. */
  async load(datasets) {}

  async details(job) {
    return job;
  }

  async search(text, limit) {
    const found = [...this.datasets.values()].filter((dataset) => dataset.known && holds(fullName(dataset), text));
    return shortest(found, limit, ({ name }) => name);
  }

  /** The `columns` and `tasks` that match, each with a dataset to draw it at. */
  async searchParts(text, limit) {
    const own = text.split(/[\s./]/).at(-1);
    const columns = [...this.datasets.values()].flatMap((dataset) =>
      (own && dataset.known ? dataset.columns : [])
        .filter(({ name }) => holds(name, own) && holds(`${fullName(dataset)}.${name}`, text))
        .map(({ name }) => ({ dataset, name })),
    );
    const flows = [...this.#flows.values()].filter(({ job, twin }) => !twin && !job.imported && holds(job.name, text));
    const places = new Map(flows.map(({ job, upstream, downstream }) => [job, downstream[0] ?? upstream[0]]));
    const tasks = [...places].map(([job, dataset]) => ({ dataset, job }));
    return {
      columns: shortest(columns, limit, ({ name }) => name),
      tasks: shortest(tasks, limit, ({ job }) => job.name),
    };
  }

  async datasetsOfDag(dag) {
    const flows = [...this.#flows.values()].filter(({ job }) => job.dag === dag);
    return [...new Set(flows.flatMap((flow) => [...flow.upstream, ...flow.downstream]))];
  }
}

/** The graph on the server, read as it is needed. */
export class ServedGraph extends Graph {
  async load(datasets) {
    const wanted = [...new Set(datasets)].filter((dataset) => !dataset.known);
    for (let start = 0; start < wanted.length; start += BATCH) {
      const ids = wanted.slice(start, start + BATCH).map(({ namespace, name }) => [namespace, name]);
      const headers = { "Content-Type": "application/json" };
      this.add(await request("slice", {}, { method: "POST", headers, body: JSON.stringify(ids) }));
    }
  }

  details({ namespace, name }) {
    return request("job", { namespace, name });
  }

  async search(text, limit) {
    return this.named(await request("datasets", { text, limit }));
  }

  async searchParts(text, limit) {
    const { columns, tasks } = await request("parts", { text, limit });
    return {
      columns: columns.map(([id, name]) => ({ dataset: this.dataset(keyOf(id)), name })),
      tasks: tasks.map(([id, job]) => ({ dataset: this.dataset(keyOf(id)), job: this.job(job) })),
    };
  }

  async datasetsOfDag(dag) {
    return this.named(await request("dag", { id: dag }));
  }
}

async function request(route, query, options) {
  const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, options);
  if (response.ok) return response.json();
  if ([401, 403].includes(response.status)) throw new Error("Your session has ended. Reload the page to log in.");
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server answered ${response.status}.`);
}

/** The ways onward from a dataset: a flow with each dataset at its far end, or with none if it ends there. */
export const hopsFrom = (dataset, direction) =>
  dataset.flows[direction].flatMap((flow) =>
    flow[direction].length ? flow[direction].map((next) => ({ flow, next })) : [{ flow, next: null }],
  );
