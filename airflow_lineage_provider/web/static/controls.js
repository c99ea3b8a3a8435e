// The toolbar, the theme and the keyboard.

import { MAX_DEPTH, host } from "./address.js";
import { byId, icon } from "./dom.js";
import { DIRECTIONS } from "./graph.js";
import { pan, zoom } from "./viewport.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function connectControls(actions) {
  for (const element of document.querySelectorAll("[data-icon]")) element.prepend(icon(element.dataset.icon));
  const clicks = {
    home: actions.goHome,
    "zoom-in": () => zoom(1.25),
    "zoom-out": () => zoom(0.8),
    fit: actions.fit,
    theme: switchTheme,
    share: copyLink,
    "show-keys": () => byId("keys").showModal(),
    indirect: ({ target }) => actions.setIndirect(target.checked),
  };
  for (const direction of DIRECTIONS) {
    clicks[`${direction}-less`] = () => actions.changeDepth(direction, -1);
    clicks[`${direction}-more`] = () => actions.changeDepth(direction, 1);
  }
  for (const [id, listener] of Object.entries(clicks)) byId(id).addEventListener("click", listener);

  const keys = {
    "/": () => byId("search").focus(),
    "+": clicks["zoom-in"],
    "=": clicks["zoom-in"],
    "-": clicks["zoom-out"],
    0: clicks.fit,
    "?": clicks["show-keys"],
    c() {
      const card = document.activeElement.closest(".card");
      if (card) actions.startAt(card.dataset);
    },
    Escape: actions.clear,
  };
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input[type=search], dialog")) return;
    if (keys[key]) keys[key]();
    else if (!ARROWS[key] || !target.closest("#stage, body:not(:has(:focus))")) return;
    else if (event.shiftKey) pan(...ARROWS[key].map((sign) => -80 * sign));
    else moveFocus(target, ...ARROWS[key]);
    event.preventDefault();
  });
  followTheme();
}

export function showControls(state, adjustable) {
  for (const direction of DIRECTIONS) {
    byId(direction).textContent = state[direction];
    byId(`${direction}-less`).disabled = state[direction] === 0;
    byId(`${direction}-more`).disabled = state[direction] === MAX_DEPTH;
  }
  byId("depth").hidden = !adjustable;
  byId("indirect").checked = state.indirect;
}

/** Focus the nearest card, column or task in a direction, preferring what lies straight ahead. */
function moveFocus(from, dx, dy) {
  const stops = [...document.querySelectorAll("#nodes button:not(.more)")];
  if (!from.closest("#nodes")) return (document.querySelector("[data-start] .head") ?? stops[0])?.focus();
  const centre = (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  const [x0, y0] = centre(from);
  const ahead = stops.flatMap((stop) => {
    const [x, y] = centre(stop);
    const along = (x - x0) * dx + (y - y0) * dy;
    const across = Math.abs((x - x0) * dy + (y - y0) * dx);
    return along > 1 ? [{ stop, cost: along + across * (dx ? 0.5 : 4) }] : [];
  });
  ahead.sort((a, b) => a.cost - b.cost)[0]?.stop.focus();
}

/** A browser that blocks site data throws at the mere mention of it. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

const setTheme = (theme) => (document.documentElement.style.colorScheme = theme);

/** In Airflow the theme is Airflow's. Elsewhere it is the last one chosen, or else the system's. */
function followTheme() {
  if (host === window) return setTheme(storage()?.getItem("lineage-theme") ?? "");
  const outer = host.document.documentElement;
  const follow = () => setTheme(outer.classList.contains("dark") ? "dark" : "light");
  new MutationObserver(follow).observe(outer, { attributeFilter: ["class"] });
  follow();
  byId("theme").hidden = true;
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.style.colorScheme || system) === "dark" ? "light" : "dark";
  setTheme(theme);
  storage()?.setItem("lineage-theme", theme);
}

/** Browsers offer the clipboard to secure pages only. On others, the address bar holds the same link. */
async function copyLink() {
  const copied = await navigator.clipboard?.writeText(host.location.href).then(
    () => true,
    () => false,
  );
  byId("toast").textContent = copied ? "Link copied" : "Copy the link from the address bar";
  setTimeout(() => (byId("toast").textContent = ""), 2500);
}
