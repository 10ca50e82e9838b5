// The list of owners, with a search by name.

import { maySee } from "./lib/access.js";
import { get, missing } from "./lib/api.js";
import { fill, h, load, markCurrent } from "./lib/dom.js";
import { alike, count, number, ownerName } from "./lib/format.js";
import { listing } from "./lib/listing.js";
import { complain } from "./lib/notice.js";
import { go, href, route } from "./lib/route.js";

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
    if (event.key !== "Enter" || event.isComposing) return;
    const owner = await meant(search.value).catch(complain);
    if (owner) go(href({ owner }));
  };
  fill(nav, search, list);
  return { reload, select: () => markCurrent(list, (a) => a.title === route().owner) };
}

/** The owner of exactly that name, or else of one like it, or else the first match. */
async function meant(typed) {
  const exact = typed && maySee(typed) && (await get("owner", { owner_id: typed }).catch(missing));
  if (exact) return typed;
  const names = await ownersHolding(typed);
  return names.find((name) => alike(name, typed)) ?? names[0];
}

export async function ownersHolding(part) {
  const { owners } = await get("owners", { search: part.trim() || null, limit: 1000 });
  return owners.map((owner) => owner.owner_id);
}

/** A name is never cut short, since any part may be all that tells it from the next. */
const breakable = (name) => name.split(/(?<=[:/@._])/).map((part) => [part, h("wbr")]);

function link({ owner_id: owner, page_count: pages }) {
  return h(
    "a",
    { href: href({ owner }), title: owner, "aria-current": String(owner === route().owner) },
    h("span.text", breakable(ownerName(owner))),
    h("small", { title: count(pages, "page") }, number(pages)),
  );
}
