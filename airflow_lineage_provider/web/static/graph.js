// The part of the lineage graph that has been read so far, from the server or from the exported file.

import { keyOf } from "./address.js";
import { fullName } from "./labels.js";

export const DIRECTIONS = ["upstream", "downstream"];
export const WHOLE = "*";
const BATCH = 500;

/** Stands where a job would, between two names for the same data. */
export const SAME_DATA = { key: "same data", name: "Same data", gaps: [], owners: [] };

/** The graph in the page's own data blocks. */
export class Graph {
  datasets = new Map();
  jobs = new Map();
  #flows = new Map();

  dataset(key) {
    if (!this.datasets.has(key)) {
      const [namespace, name] = JSON.parse(key);
      const sides = () => ({ upstream: [], downstream: [] });
      this.datasets.set(key, { key, namespace, name, flows: sides(), edges: sides(), known: false });
    }
    return this.datasets.get(key);
  }

  named(ids) {
    return ids.map((id) => this.dataset(keyOf(id)));
  }

  /** Take in a slice, as `web.slices` writes it. Slices overlap. */
  add(slice) {
    const datasets = this.named(slice.names);
    const jobs = slice.jobs.map((job) => {
      const key = keyOf([job.namespace, job.name]);
      if (!this.jobs.has(key)) this.jobs.set(key, { key, ...job });
      return this.jobs.get(key);
    });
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
    for (const [index, facts] of slice.datasets) Object.assign(datasets[index], facts, { known: true });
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
    const words = text.toLowerCase().split(/\s+/);
    const matches = (dataset) => words.every((word) => fullName(dataset).toLowerCase().includes(word));
    const found = [...this.datasets.values()].filter((dataset) => dataset.known && matches(dataset));
    return found.sort((a, b) => a.name.length - b.name.length).slice(0, limit);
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
