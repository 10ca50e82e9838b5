// Which part of a long question the search read.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";

// Of a stretch that was not read, this much is shown at each end.
const EDGE_CHARS = 120;
// A shorter match may be chance.
const FEWEST_CHARS = 8;

export function partRead(query, trace) {
  const read = trace.find((step) => step.detail.read)?.detail.read;
  if (!read) return;
  const parts = [];
  let at = 0;
  for (const [start, end] of spans(query, read)) {
    parts.push(unread(query.slice(at, start)), h("mark", query.slice(start, end)));
    at = end;
  }
  const told = `The question has ${count(query.length, "character")}. The search read what is marked.`;
  const text = h("p.text", parts, unread(query.slice(at)));
  return h("section.read", { "aria-label": "What was read" }, h("p.caution", told), text);
}

/** Where the pieces of `read` stand in the query. The server has joined them, and changed spaces. */
function* spans(query, read) {
  const places = Array.from(query.matchAll(/\S/g), (match) => match.index);
  const whole = query.replace(/\s/g, "");
  let rest = read.replace(/\s/g, "");
  for (let from = 0; rest;) {
    let length = 0;
    let start;
    for (let at = from; length < rest.length; length++) {
      at = whole.indexOf(rest.slice(0, length + 1), at);
      if (at < 0) break;
      start = at;
    }
    const found = length >= Math.min(FEWEST_CHARS, rest.length);
    if (found) yield [places[start], places[(from = start + length) - 1] + 1];
    rest = rest.slice(found ? length : 1);
  }
}

function unread(text) {
  if (text.length <= 3 * EDGE_CHARS) return text;
  const gap = h("i", ` … ${count(text.length - 2 * EDGE_CHARS, "character")} … `);
  return [text.slice(0, EDGE_CHARS).toWellFormed(), gap, text.slice(-EDGE_CHARS).toWellFormed()];
}
