// Controls for the API's fields, and the text that they hold.

import { h } from "./dom.js";
import { FIELDS } from "./fields.js";
import { unzoned, zoned } from "./time.js";

export function controlFor({ hint, options, rows }, attributes) {
  const choices = Object.entries(options ?? {}).map(([value, text]) =>
    h("option", { value }, text),
  );
  const tag = options ? "select" : (attributes?.rows ?? rows) ? "textarea" : "input";
  return h(tag, { rows, placeholder: hint, dir: "auto", ...attributes }, choices);
}

export function control(name, value, attributes) {
  const element = controlFor(FIELDS[name], { name, ...attributes });
  if (value != null) setValue(element, value);
  return element;
}

export function field(name, value, attributes) {
  return h("label.field", h("span", FIELDS[name].label), control(name, value, attributes));
}

export function setValue(element, value = "") {
  const text = FIELDS[element.name].isTime ? unzoned(value) : value;
  if (!element.options) element.defaultValue = text;
  element.value = text;
}

/** The values of the controls under an element, without the blank ones. */
export function values(element) {
  const entries = [...element.querySelectorAll("[name]")].map((one) => [one.name, typed(one)]);
  return Object.fromEntries(entries.filter(([, value]) => value.trim()));
}

function typed({ name, value, defaultValue }) {
  if (FIELDS[name].isTime) return zoned(value);
  // An input drops the line breaks of the name that it was given, which would make it another.
  const untouched = value === defaultValue?.replace(/[\r\n]/g, "");
  return untouched ? defaultValue : value;
}
