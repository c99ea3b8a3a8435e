// A job's recent runs, each with a link to its log.

import { host } from "./address.js";
import { config, el } from "./dom.js";
import { caption, moment } from "./labels.js";

const STATES = { COMPLETE: "Succeeded", FAIL: "Failed", ABORT: "Aborted", SKIPPED: "Skipped" };

export function runEntry(job, run) {
  const state = STATES[run.state] ?? "Running";
  const notes = [
    state,
    run.started && run.ended && duration((new Date(run.ended) - new Date(run.started)) / 1000),
    run.attempt > 1 && `try ${run.attempt}`,
    run.index !== null && `map index ${run.index}`,
  ];
  const href = logAddress(job, run);
  const link = { href, title: href, target: "_blank", rel: "noopener noreferrer", onclick: followFromFrame };
  return el(
    "li",
    {},
    el("span.dot", { "data-state": state }),
    caption(moment(run.started ?? run.ended), notes.filter(Boolean).join(" · ")),
    href && el("a", link, "Log"),
    run.error && el("p.error", {}, run.error),
  );
}

function duration(seconds) {
  const [size, unit] = seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
  return `${(seconds / size).toFixed(seconds < 10 * size ? 1 : 0)} ${unit}`;
}

/**
 * A stored address is anyone's text, so it is a link only if it is a web address.
 * Airflow's page links to its own tasks by itself, as a worker may not know the address that users come by.
 */
function logAddress(job, { dag, run, task, index, attempt, log }) {
  const stored = /^https?:\/\//i.test(log) ? log : null;
  const ours = config.inAirflow && (job.namespace === config.namespace || !stored);
  if (!(ours && dag && run && task)) return stored;
  const parts = ["dags", dag, "runs", run, "tasks", task, ...(index === null ? [] : ["mapped", index])];
  const query = attempt ? `?try_number=${attempt}` : "";
  return new URL(`../${parts.map(encodeURIComponent).join("/")}${query}`, location).href;
}

/** Airflow's frame opens no tabs, so there the link is followed from Airflow's own document. */
function followFromFrame(event) {
  if (host === window) return;
  event.preventDefault();
  host.document.importNode(event.currentTarget).click();
}
