// A form's filters: fields that fold away, and a chip for each that is set, so none is overlooked.
// A field is applied as soon as it is left. Chips are drawn only from what has been applied.

import { fill, h } from "./lib/dom.js";
import { FIELDS, FILTERS, LIMITS, without } from "./lib/fields.js";
import { field, setValue, values } from "./lib/form.js";
import { go, href, route } from "./lib/route.js";
import { unzoned } from "./lib/time.js";

/** `apply` puts the form's values into the address. `tagsMatch` is the mode that needs no chip. */
export function filterPanel({ title, names, tagsMatch, apply, submit }) {
  const fields = h(
    "div.fields",
    { onchange: () => apply() },
    names.map((name) => field(name)),
    submit,
  );
  const summary = h("summary", title);
  const chips = h("div.chips");

  function read() {
    const given = values(fields);
    return given.tags_match === tagsMatch ? without(given, ["tags_match"]) : given;
  }

  function show(given) {
    const all = { tags_match: tagsMatch, ...given };
    for (const control of fields.querySelectorAll("[name]")) setValue(control, all[control.name]);
    drawChips();
  }

  function drawChips() {
    const set = Object.entries(read()).map(([name, value]) => chip(name, value));
    const clear = h("button.link", { type: "button", onclick: clearAll }, "Clear filters");
    fill(chips, set, set.length && clear);
  }

  function chip(name, value) {
    const onclick = () => {
      summary.focus();
      show(without(read(), [name]));
      apply();
    };
    const text = described(name, value);
    const about = { type: "button", "aria-label": `Remove ${text}`, onclick };
    return h("button.chip", about, h("span.clip", text), "×");
  }

  function clearAll() {
    summary.focus();
    const place = route();
    go(href({ ...place, filters: {}, question: without(place.question, [...FILTERS, ...LIMITS]) }));
  }

  show({});
  return { element: h("div.filters", h("details", summary, fields), chips), read, show };
}

export function described(name, value) {
  const { label, options, isTime } = FIELDS[name];
  return `${label}: ${options?.[value] ?? (isTime ? unzoned(value) : value)}`;
}
