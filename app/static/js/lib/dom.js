// Building elements. A string only ever becomes a text node or an attribute's value.

/** `h("p.note", { title, onclick, "--share": 0.5 }, "text", child)`; the attributes are optional. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Arrays are flattened, and what is falsy is left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const latest = new WeakMap();

/** Fill an element with what `build` gives, or with its error. A later call wins. */
export async function load(element, build) {
  latest.set(element, build);
  element.setAttribute("aria-busy", "true");
  const content = await build().catch(failure);
  if (latest.get(element) !== build) return;
  fill(element, content).removeAttribute("aria-busy");
}

export function failure(error) {
  return h("p.failure", { role: "alert" }, error.message);
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value);
  return given.map(([name, value]) => [h("dt", name), h("dd", value)]);
}

/** Mark, among the links under an element, those that `isCurrent` picks. */
export function markCurrent(element, isCurrent) {
  for (const link of element.querySelectorAll("a")) {
    link.setAttribute("aria-current", isCurrent(link));
  }
}

/** A form's values, without the blank ones. */
export function values(form) {
  const named = [...form.elements].filter((control) => control.name);
  const given = named.map((one) => [one.name, typed(one)]).filter(([, value]) => value.trim());
  const { tags, ...others } = Object.fromEntries(given);
  const listed = tags?.split(",").map((tag) => tag.trim());
  return { ...others, tags: listed?.filter(Boolean) };
}

/** An input drops the line breaks of the id that it was given, which would make it another id. */
function typed({ value, defaultValue }) {
  return value === defaultValue?.replace(/[\r\n]/g, "") ? defaultValue : value;
}
