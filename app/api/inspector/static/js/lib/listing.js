// A list that the server gives out a part at a time.

import { get } from "./api.js";
import { h } from "./dom.js";
import { complain } from "./notice.js";

/** `path` also names the list in the answer. `item` makes the element for one entry. */
export async function listing(path, parameters, item, whenEmpty) {
  const list = h("ul");
  const more = h("button.more", { onclick: () => showMore().catch(complain) }, `More ${path}`);
  let cursor;

  async function extend() {
    const answer = await get(path, { ...parameters, cursor });
    const added = answer[path].map((entry) => h("li", item(entry)));
    list.append(...added);
    cursor = answer.next_cursor;
    more.hidden = !cursor;
    return added;
  }

  async function showMore() {
    more.disabled = true;
    const added = await extend().finally(() => (more.disabled = false));
    added[0]?.querySelector("a, button, summary").focus();
  }

  return (await extend()).length ? [list, more] : whenEmpty && h("p.empty", whenEmpty);
}
