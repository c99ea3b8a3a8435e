// Pan and zoom: by dragging, the wheel, a pinch, or a call.

import { byId } from "./dom.js";

const [MIN_SCALE, MAX_SCALE, READABLE_SCALE, MARGIN] = [0.1, 2, 0.6, 32];
const stage = byId("stage");
let view = { x: 0, y: 0, scale: 1 };

function moveTo(next) {
  view = { ...view, ...next };
  byId("world").style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
  stage.style.backgroundPosition = `${view.x}px ${view.y}px`;
  byId("scale").textContent = `${Math.round(view.scale * 100)}%`;
}

export const pan = (dx, dy) => moveTo({ x: view.x + dx, y: view.y + dy });

/** A length in the graph, as pixels on the screen. */
export const scaled = (length) => length * view.scale;

/** Zoom about a point of the stage. */
export function zoom(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  const scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, view.scale * factor));
  const ratio = scale / view.scale;
  moveTo({ scale, x: x - (x - view.x) * ratio, y: y - (y - view.y) * ratio });
}

/** Show all the boxes. Given `main`, rather stay readable and keep that one in sight. */
export function fit(boxes, main, { glide }) {
  if (!boxes.length) return;
  const axes = [
    ["x", "width", stage.clientWidth],
    ["y", "height", stage.clientHeight],
  ].map(([at, size, room]) => {
    const start = Math.min(...boxes.map((box) => box[at]));
    const length = Math.max(...boxes.map((box) => box[at] + box[size])) - start;
    return { start, length, room, wanted: main && main[at] + main[size] / 2 };
  });
  const whole = Math.min(1, ...axes.map(({ length, room }) => (room - 2 * MARGIN) / length));
  const scale = Math.max(whole, main ? READABLE_SCALE : MIN_SCALE);
  const [x, y] = axes.map(({ start, length, room, wanted }) => {
    const slack = Math.max(0, (length - (room - 2 * MARGIN) / scale) / 2);
    const middle = start + length / 2;
    return room / 2 - scale * Math.min(middle + slack, Math.max(middle - slack, wanted ?? middle));
  });
  const { transform } = byId("world").style;
  moveTo({ x, y, scale });
  if (glide && !matchMedia("(prefers-reduced-motion)").matches) {
    byId("world").animate([{ transform, offset: 0 }], { duration: 260, easing: "ease-out" });
  }
}

export const inSight = ({ x, y, width, height }) =>
  Math.min(view.x + scaled(x), view.y + scaled(y)) >= 0 &&
  view.x + scaled(x + width) <= stage.clientWidth &&
  view.y + scaled(y + height) <= stage.clientHeight;

/** Pan just enough to bring an element into sight. */
function reveal(element) {
  const [inner, outer] = [element, stage].map((each) => each.getBoundingClientRect());
  const shift = (low, high) => Math.max(outer[low] + 20 - inner[low], Math.min(0, outer[high] - 20 - inner[high]));
  pan(shift("left", "right"), shift("top", "bottom"));
}

function zoomAt(factor, x, y) {
  const { left, top } = stage.getBoundingClientRect();
  zoom(factor, x - left, y - top);
}

export function onBackgroundClick(listener) {
  const clicked = ({ target, button, pointerId }) => target === stage && !button && !stage.hasPointerCapture(pointerId);
  stage.addEventListener("pointerup", (event) => clicked(event) && listener());
}

const pointers = new Map();

stage.addEventListener("pointerdown", (event) => event.button || pointers.set(event.pointerId, event));
stage.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  // A hand that shakes during a click is not dragging. Once captured, the pointer clicks no card.
  if (!stage.hasPointerCapture(event.pointerId) && apart(event, last) < 4) return;
  stage.setPointerCapture(event.pointerId);
  const other = [...pointers.values()].find((pointer) => pointer !== last);
  if (other) zoomAt(apart(event, other) / apart(last, other), other.clientX, other.clientY);
  else pan(event.clientX - last.clientX, event.clientY - last.clientY);
  pointers.set(event.pointerId, event);
});
for (const type of ["pointerup", "pointercancel", "pointerleave"]) {
  stage.addEventListener(type, (event) => pointers.delete(event.pointerId));
}
stage.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // A trackpad's pinch arrives as a wheel with Ctrl, in small steps.
    const step = Math.max(-100, Math.min(100, event.deltaY * (event.ctrlKey ? 5 : 1)));
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(-event.deltaX, 0);
    else zoomAt(Math.exp(-step / 600), event.clientX, event.clientY);
  },
  { passive: false },
);
// A press focuses too, and what is being clicked must not move away.
stage.addEventListener("focusin", ({ target }) => target === stage || pointers.size || reveal(target));
