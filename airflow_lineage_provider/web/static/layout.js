// Where cards, tasks and lines go. Sizes are worked out here, so that no element has to be measured.

import { jobTitle, nameParts } from "./labels.js";

export const SIZE = { header: 50, row: 24, padding: 5 };
const [TASK_HEIGHT, GAP, LANE_GAP] = [40, 26, 14];

const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const FAMILY = getComputedStyle(document.body).fontFamily;

function textWidth(text, size) {
  ruler.font = `600 ${size}px ${FAMILY}`;
  return Math.ceil(ruler.measureText(text ?? "").width);
}

const within = (low, high, lengths) => lengths.reduce((most, length) => Math.min(high, Math.max(most, length)), low);

function cardSize({ dataset, rows, footer }) {
  const { title, place } = nameParts(dataset);
  const marks = 23 * (!!dataset.restricted + (dataset.gaps.length > 0));
  const header = [textWidth(title, 13.5), textWidth(place, 11)].map((width) => width + 62 + marks);
  const columns = rows.map(({ name, type }) => textWidth(name, 12.5) + Math.min(110, 6.4 * (type?.length ?? 0)) + 40);
  const lines = rows.length + (footer ? 1 : 0);
  return {
    width: within(180, 300, [...header, ...columns]),
    height: SIZE.header + (lines && lines * SIZE.row + 2 * SIZE.padding),
  };
}

function taskSize({ flow: { job } }) {
  const texts = [textWidth(jobTitle(job), 12), textWidth(job.dag ?? job.namespace, 10.5)];
  return {
    width: within(
      100,
      220,
      texts.map((width) => width + 52 + 22 * (job.gaps.length > 0)),
    ),
    height: TASK_HEIGHT,
  };
}

/**
 * Place `nodes` (cards, which have `rows`, and tasks) and `links` ({ from, to }) from left to right.
 * A node gets its box and `level`, the height at which lines meet it. A link gets the `lanes` that it runs along.
 */
export function layOut(nodes, links) {
  const plan = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: GAP, edgesep: LANE_GAP, ranksep: 52 });
  const ids = new Map(nodes.map((node, index) => [node, `n${index}`]));
  for (const node of nodes) plan.setNode(ids.get(node), node.rows ? cardSize(node) : taskSize(node));
  for (const { from, to } of links.toReversed()) plan.setEdge(ids.get(from), ids.get(to), {});
  dagre.layout(plan);

  const ranks = Map.groupBy(nodes, (node) => plan.node(ids.get(node)).x);
  for (const [x, rank] of ranks) {
    const width = within(
      0,
      Infinity,
      rank.map((node) => plan.node(ids.get(node)).width),
    );
    for (const node of rank) {
      const { y, height } = plan.node(ids.get(node));
      const above = node.rows ? rowOffset(node, node.rows.find(({ name }) => node.lit.get(name))?.name) : height / 2;
      Object.assign(node, {
        x: x - width / 2,
        width,
        height,
        above,
        level: y - height / 2 + above,
        left: [],
        right: [],
      });
    }
  }
  for (const link of links) {
    const crossed = plan.edge(ids.get(link.from), ids.get(link.to)).points.filter(({ x }) => ranks.has(x));
    link.lanes = crossed.map(({ x, y }) => {
      const [first] = ranks.get(x);
      const lane = { x: first.x, width: first.width, height: 0, above: 0, level: y, left: [], right: [] };
      ranks.get(x).push(lane);
      return lane;
    });
    const stops = [link.from, ...link.lanes, link.to].sort((a, b) => a.x - b.x);
    for (const [index, stop] of stops.slice(1).entries()) {
      stop.left.push(stops[index]);
      stops[index].right.push(stop);
    }
  }

  // dagre lines up the middles of cards, but lines meet a card at its header, or at a lit row.
  const ordered = [...ranks.values()].sort(([a], [b]) => a.x - b.x);
  for (const rank of ordered) rank.sort((a, b) => a.level - b.level);
  for (const side of ["left", "right", "left", "right"]) {
    for (const rank of side === "left" ? ordered : ordered.toReversed()) straighten(rank, side);
  }
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Bring each box level with its neighbours on one side. Boxes that would overlap move as a stack, in their order. */
function straighten(rank, side) {
  const stacks = [];
  let offset = 0;
  for (const box of rank) {
    const guides = [box[side], box.left, box.right, [box]].find(({ length }) => length);
    let stack = [{ box, offset, shift: mean(guides.map(({ level }) => level)) - box.above - offset }];
    offset += box.height + (box.rows ? GAP : LANE_GAP);
    while (stacks.length && shiftOf(stacks.at(-1)) > shiftOf(stack)) stack = [...stacks.pop(), ...stack];
    stacks.push(stack);
  }
  for (const stack of stacks) {
    const shift = Math.round(shiftOf(stack));
    for (const { box, offset } of stack) Object.assign(box, { y: offset + shift, level: offset + shift + box.above });
  }
}

const shiftOf = (stack) => mean(stack.map(({ shift }) => shift));

/** From the top of a card to the middle of a column's row, or of the header if it has no such row. */
export function rowOffset({ rows }, column) {
  const row = rows.findIndex(({ name }) => name === column);
  return row < 0 ? SIZE.header / 2 : SIZE.header + SIZE.padding + (row + 0.5) * SIZE.row;
}

/** An SVG path through boxes ({ x, width, level }), from the side of the first to the side of the last. */
export function pathThrough(boxes) {
  const forward = boxes[0].x < boxes.at(-1).x;
  const legs = boxes.slice(1).map((box, index) => {
    const before = boxes[index];
    const [start, end] = forward ? [before.x + before.width, box.x] : [before.x, box.x + box.width];
    const bend = (start + end) / 2;
    return `${start} ${before.level}C${bend} ${before.level} ${bend} ${box.level} ${end} ${box.level}`;
  });
  return `M${legs.join("L")}`;
}
