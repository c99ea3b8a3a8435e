// SQL in colour. The text is only cut into pieces, so a mistake here shows as a wrong colour and nothing worse.

import { el } from "./dom.js";

const KEYWORDS = `all alter and as asc between by case cast copy create cross delete desc distinct drop else end except
  exists false filter from full group having if ilike in inner insert intersect interval into is join lateral left like
  limit matched merge not null on or order outer over overwrite partition qualify replace right select set table temp
  temporary then true truncate union update using values view when where window with`.split(/\s+/);

const TOKENS = new RegExp(
  String.raw`(?<comment>--.*|/\*[^]*?(?:\*/|$))|(?<literal>'[^']*'?|\b\d+(?:\.\d+)?\b)|(?<keyword>(?<![.\w"])(?:${KEYWORDS.join("|")})\b)`,
  "gi",
);

/** Beyond this, colouring would take longer than it is worth. */
const MAX_COLOURED = 100_000;

export function sqlBlock(text) {
  const pieces = [];
  let end = 0;
  for (const { 0: token, index, groups } of text.slice(0, MAX_COLOURED).matchAll(TOKENS)) {
    pieces.push(text.slice(end, index), el(`span.${Object.keys(groups).find((kind) => groups[kind])}`, {}, token));
    end = index + token.length;
  }
  return el("pre.sql", { tabindex: 0 }, pieces, text.slice(end));
}
