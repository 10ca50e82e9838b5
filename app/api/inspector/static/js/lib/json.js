// JSON, without what JavaScript would change in it.

const STRING = /"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?/g;

export const json = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** An integer that is too large for JavaScript keeps its digits, to be shown or sent on. */
export function parseJson(text) {
  return JSON.parse(text, (_, value, context) => {
    const rounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return (rounded && JSON.rawJSON?.(context.source)) || value;
  });
}

/** For what is sent back: 1.0 stays 1.0, and keys stay in order even if they are numbers. */
export function parseExactly(text) {
  // With a letter before it, no key is a number.
  const marked = text.replace(STRING, (whole, key, colon) => (colon ? `"k${key}":` : whole));
  return JSON.parse(marked, (_, value, context) => {
    if (typeof value === "number" && JSON.rawJSON && String(value) !== context.source)
      return JSON.rawJSON(context.source);
    if (value?.constructor !== Object) return value;
    const entries = Object.entries(value).map(([key, inner]) => [key.slice(1), inner]);
    return new Proxy(Object.fromEntries(entries), { ownKeys: () => entries.map(([key]) => key) });
  });
}
