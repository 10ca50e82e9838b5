// A control for one stored value, which knows whether it was changed.

import { fill, h } from "../lib/dom.js";
import { readAs } from "../lib/fields.js";
import { controlFor } from "../lib/form.js";
import { folded } from "../lib/text.js";

const MOST_ROWS = 12;
const CHARS_PER_ROW = 80;

// A control gives every line end as \n.
const plain = (text) => text.replace(/\r\n?/g, "\n");

/** `kind` is like one of `FIELDS`, and `stored` is the value as text. */
export function entry(kind, stored, attributes) {
  // An input would drop line breaks.
  const rows = (kind.rows || /[\r\n]/.test(stored)) && Math.max(kind.rows ?? 1, rowsFor(stored));
  const control = controlFor({ ...kind, rows: rows || undefined }, attributes);
  const clash = h("div.clash");
  let text;

  function set(given) {
    control.value = text = given;
  }

  /** Take what was typed into an entry for an older version of the page. */
  function takeOver(older) {
    set(older.text());
    if (stored === older.stored && !older.clash.hasChildNodes()) return;
    if (stored !== text)
      fill(clash, h("small", "Saving replaces this:"), folded(stored || "(empty)"));
  }

  set(stored);
  control.oninput = () => {
    text = control.value === plain(stored) ? stored : withLineEnds(text, control.value);
  };
  return {
    element: h("div", h("label.field", h("span", kind.label), control), clash),
    label: kind.label,
    stored,
    clash,
    text: () => text,
    isChanged: () => text !== stored,
    value: () => readAs(kind, text),
    takeOver,
  };
}

function rowsFor(text) {
  const lines = plain(text).split("\n", MOST_ROWS);
  const rows = lines.reduce((sum, line) => sum + Math.ceil(line.length / CHARS_PER_ROW || 1), 0);
  return Math.min(rows, MOST_ROWS);
}

/** `typed` is `old` after one change. Line ends outside it stay, and new ones are like the first. */
export function withLineEnds(old, typed) {
  if (!old.includes("\r")) return typed;
  const was = plain(old);
  const most = Math.min(was.length, typed.length);
  let [head, tail] = [0, 0];
  while (head < most && was[head] === typed[head]) head++;
  while (head + tail < most && was.at(-1 - tail) === typed.at(-1 - tail)) tail++;
  const ends = old.match(/\r\n?|\n/g);
  const breaks = (text) => text.split("\n").length - 1;
  const now = [
    ...ends.slice(0, breaks(was.slice(0, head))),
    ...Array(breaks(typed.slice(head, typed.length - tail))).fill(ends[0]),
    ...ends.slice(breaks(was.slice(0, was.length - tail))),
  ];
  const lines = typed.split("\n");
  // A lone \r just before a \n would become one line end with it.
  const end = (at) =>
    now[at] === "\r" && !lines[at + 1] && now[at + 1] === "\n" ? "\r\n" : now[at];
  return lines.map((line, at) => line + (end(at) ?? "")).join("");
}
