// What the page shows is all in the address, so that a link shares it and Back undoes a step.

import { config } from "./dom.js";

/** Airflow shows the page in a frame, whose own address nobody sees. */
export const host = config.inAirflow && window.frameElement ? window.parent : window;

export const MAX_DEPTH = 9;

/** Datasets and jobs go by `keyOf` their namespace and name. */
export const keyOf = (id) => JSON.stringify(id);

/** Where the page starts if the address does not say: at the DAG of Airflow's tab, or at what was exported. */
const origin = {
  dag: new URLSearchParams(location.search).get("dag") ?? config.dag,
  dataset: config.dataset ? keyOf(config.dataset) : null,
};

export function readAddress() {
  const query = new URLSearchParams(host.location.hash.slice(1));
  const key = (name) => (query.has(name) ? keyOf([query.get(`${name}.ns`) ?? "", query.get(name)]) : null);
  const dataset = key("dataset") ?? origin.dataset;
  const depth = (name) => {
    const given = parseInt(query.get(name));
    return given >= 0 ? Math.min(given, MAX_DEPTH) : dataset ? 2 : 0;
  };
  return {
    dag: query.get("dag") ?? origin.dag,
    dataset,
    upstream: depth("upstream"),
    downstream: depth("downstream"),
    selected: key("selected"),
    traced: key("traced"),
    column: query.get("column"),
    task: key("task"),
    indirect: query.get("indirect") !== "no",
    // Each entry is a direction and a dataset's key, as in `upstream["file","/a"]`.
    more: query.getAll("more"),
  };
}

/** Change some of the state, and return all of it. A depth of null is the default one. */
export function writeAddress(changes) {
  const query = new URLSearchParams(host.location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    query.delete(`${name}.ns`);
    if (value == null) continue;
    if (name === "more") value.forEach((entry) => query.append(name, entry));
    else if (name === "indirect") value || query.set(name, "no");
    else if (["dataset", "selected", "traced", "task"].includes(name)) {
      const [namespace, rest] = JSON.parse(value);
      query.set(name, rest);
      query.set(`${name}.ns`, namespace);
    } else query.set(name, value);
  }
  if (`${query}` !== host.location.hash.slice(1)) {
    host.history.pushState(host.history.state, "", Object.assign(new URL(host.location), { hash: query }));
  }
  return readAddress();
}

export function watchAddress(listener) {
  host.addEventListener("popstate", listener);
  addEventListener("pagehide", ({ persisted }) => persisted || host.removeEventListener("popstate", listener));
  // Airflow 3.4 overwrites its own fragment with the frame's, once the frame has loaded.
  if (host !== window) history.replaceState(null, "", Object.assign(new URL(location), { hash: host.location.hash }));
}

/** The changes that start afresh from a dataset, from a DAG, or from neither. */
export const NOTHING_SELECTED = { selected: null, traced: null, column: null, task: null };
export const startingAt = (start) => ({ dataset: null, more: null, ...NOTHING_SELECTED, ...start });
