// The list of owners, with a search by name.

import { fill, h, load, markCurrent } from "./lib/dom.js";
import { count, number } from "./lib/format.js";
import { listing } from "./lib/listing.js";
import { href, route } from "./lib/route.js";

const TYPING_MS = 150;

export function ownerList(nav) {
  const label = "Find an owner";
  const search = h("input", { type: "search", "aria-label": label, placeholder: label });
  const list = h("div.links");
  let timer;

  function reload() {
    const parameters = { search: search.value.trim() || null, limit: 50 };
    const whenEmpty = parameters.search ? "No name holds that." : "No owners yet.";
    return load(list, () => listing("owners", parameters, link, whenEmpty));
  }

  search.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(reload, TYPING_MS);
  };
  search.onkeydown = async (event) => {
    if (event.key !== "Enter") return;
    clearTimeout(timer);
    await reload();
    list.querySelector("a")?.click();
  };
  fill(nav, search, list);
  return { reload, select: () => markCurrent(list, (a) => a.title === route().owner) };
}

function link({ owner_id: owner, page_count: pages }) {
  return h(
    "a",
    { href: href({ owner }), title: owner, "aria-current": String(owner === route().owner) },
    h("span.clip", owner),
    h("small", { title: count(pages, "page") }, number(pages)),
  );
}
