// A list that is given out a part at a time. Drawn again, it reaches as far as it was opened.

import { get } from "./api.js";
import { h } from "./dom.js";
import { complain } from "./notice.js";

// The largest `limit` that the server takes.
const MOST_AT_ONCE = 1000;
// How many entries each list had when it was last extended.
const opened = new Map();

/** `path` also names the list in the answer. `item` makes the element for one entry. */
export function listing(path, parameters, item, whenEmpty) {
  async function part(cursor, limit) {
    const answer = await get(path, { ...parameters, cursor, limit });
    return [answer[path].map(item), answer.next_cursor];
  }
  const key = JSON.stringify([path, parameters]);
  return inParts({ key, noun: path, size: parameters.limit, part, whenEmpty });
}

/** `part(cursor, limit)` gives some elements, and the next cursor if there are more. */
export async function inParts({ key, noun, size, part, whenEmpty }) {
  const list = h("ul");
  const more = h("button.more", { onclick: () => showMore().catch(complain) }, `More ${noun}`);
  let cursor;

  async function extend(limit) {
    const [items, next] = await part(cursor, Math.min(limit, MOST_AT_ONCE));
    const added = items.map((one) => h("li", one));
    list.append(...added);
    cursor = next;
    more.hidden = !cursor;
    return added;
  }

  async function showMore() {
    more.disabled = true;
    const added = await extend(size).finally(() => (more.disabled = false));
    opened.set(key, list.childElementCount);
    added[0]?.querySelector("a, button, summary").focus();
  }

  const lacking = () => (opened.get(key) ?? 0) - list.childElementCount;
  await extend(Math.max(size, lacking()));
  while (cursor && lacking() > 0) await extend(lacking());
  return list.childElementCount ? [list, more] : whenEmpty && h("p.empty", whenEmpty);
}
