// How datasets, tasks, counts and times are written.

import { el, icon } from "./dom.js";

const FILE_SYSTEMS = new Set(["file", "s3", "gs", "hdfs", "abfss", "wasbs", "dbfs", "ftp", "sftp", "http", "https"]);
const STREAMS = new Set(["kafka", "pubsub", "kinesis", "pulsar"]);
/** From green to pink, since amber and red have meanings. Other platforms get one from their name. */
const HUES = { postgres: 255, sqlite: 240, snowflake: 220, bigquery: 275, s3: 150, file: 170, kafka: 325 };

/** A dataset's name in two parts: the last, which tells it apart, and the rest. */
export function nameParts({ namespace, name }) {
  const platform = namespace.replace(/^datahub:\/\//, "").split(/[:/]/)[0];
  const kind = FILE_SYSTEMS.has(platform) ? "file" : STREAMS.has(platform) ? "stream" : "table";
  const cut = kind === "stream" ? -1 : name.slice(0, -1).lastIndexOf(kind === "file" ? "/" : ".");
  const folder = name.slice(0, Math.max(cut, 0));
  const place =
    kind === "table" ? [platform, folder].filter(Boolean).join(" · ") : fullName({ namespace, name: folder });
  return { platform, kind, title: name.slice(cut + 1), place: place.replace(/(?<=[^/])\/$/, "") || platform };
}

export const fullName = ({ namespace, name }) =>
  ["", "file"].includes(namespace) ? name : `${namespace}/${name.replace(/^\//, "")}`;

/** An icon for the kind of dataset, in its platform's colour. */
export function emblem(dataset) {
  const { platform, kind } = nameParts(dataset);
  const hash = [...platform].reduce((sum, letter) => (sum * 7 + letter.charCodeAt(0)) % 200, 0);
  const hue = Object.hasOwn(HUES, platform) ? HUES[platform] : 140 + hash;
  return el("span.emblem", { style: { "--hue": hue } }, icon(kind));
}

export const caption = (title, note) => el("span.caption", {}, el("strong", {}, title), note && el("small", {}, note));

export function datasetLabel(dataset) {
  const { title, place } = nameParts(dataset);
  return [emblem(dataset), caption(title, place)];
}

/** A job's name without its DAG's, which is written beside it. */
export function jobTitle({ name, dag, imported }) {
  if (imported) return "Imported";
  return dag && name.startsWith(`${dag}.`) ? name.slice(dag.length + 1) : name;
}

export const jobLabel = (job) => [el("span.gear", {}, icon("task")), caption(jobTitle(job), job.dag ?? job.namespace)];

export const number = (n) => n.toLocaleString("en");

export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function moment(time) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  return el("time", { datetime: time, title: time }, new Date(time).toLocaleString(undefined, style));
}
