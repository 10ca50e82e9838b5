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
export async function load(element, build, put = fill) {
  const call = Symbol();
  const isLatest = () => latest.get(element) === call;
  latest.set(element, call);
  element.setAttribute("aria-busy", "true");
  const content = await build().catch((error) => {
    error.over?.then(() => isLatest() && element.isConnected && load(element, build, put));
    return failure(error);
  });
  if (!isLatest()) return;
  put(element, content);
  element.removeAttribute("aria-busy");
}

/** It goes by itself, if its cause is an outage. */
export function failure(error) {
  const element = h("p.failure", { role: "alert" }, error.message);
  error.over?.then(() => element.remove());
  return element;
}

export function facts(entries) {
  return Object.entries(entries).map(([name, value]) => fact(name, value));
}

export const fact = (name, value) => value && [h("dt", name), h("dd", value)];

/** Mark, among the links under an element, those that `isCurrent` picks. */
export function markCurrent(element, isCurrent) {
  for (const link of element.querySelectorAll("a")) {
    link.setAttribute("aria-current", isCurrent(link));
  }
}
