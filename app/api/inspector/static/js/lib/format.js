// Numbers and names as text.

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
