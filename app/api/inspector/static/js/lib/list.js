// A list of names as one line of text: `home, "Smith, Jo"`. In quotes, a name is a JSON string.

const ITEM = /\s*("(?:[^"\\]|\\.)*"\s*(?=,|$)|[^,]*),?/g;
const NEEDS_QUOTES = /^["\s]|\s$|[,\p{Cc}]/u;

export const writeList = (names) =>
  names.map((name) => (NEEDS_QUOTES.test(name) ? JSON.stringify(name) : name)).join(", ");

/** Throws if a name opens with a quote, and is no JSON string. */
export function readList(text) {
  const items = Array.from(text.matchAll(ITEM), ([, item]) => item.trim()).filter(Boolean);
  return items.map((item) => (item.startsWith('"') ? JSON.parse(item) : item));
}
