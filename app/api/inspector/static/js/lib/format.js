// Numbers, names and JSON as text.

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(2)} s`;
  return `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;
}

/** In quotes, if it has spaces at an end that would not be seen. */
export const ownerName = (name) => (name === name.trim() ? name : `“${name}”`);

/** Whether two names differ only in case, accents and outer spaces. */
export const alike = (a, b) => !a.trim().localeCompare(b.trim(), "en", { sensitivity: "base" });

export const json = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** An integer that is too large for JavaScript keeps its digits, to be shown or sent on. */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) => {
    const rounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return (rounded && JSON.rawJSON?.(context.source)) || value;
  });
}
