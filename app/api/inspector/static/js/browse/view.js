// The view of pages: documents and conversations on one side, and the chosen pages on the other.

import { filterPanel } from "../filters.js";
import { get, missing, onlyOutages } from "../lib/api.js";
import { fill, h, load, markCurrent } from "../lib/dom.js";
import { FILTERS, sendable, without } from "../lib/fields.js";
import { inParts, listing } from "../lib/listing.js";
import { go, href, pagesHref, route } from "../lib/route.js";
import { groups, isChosen } from "./groups.js";
import { listHeading } from "./heading.js";
import { markGone } from "./origin.js";
import { pageCard } from "./page.js";
import { redraw } from "./redraw.js";

// Whoever lists a tag, or forgets it, does not mean the untagged pages too.
const TAGS_MATCH = "any_strict";
const PAGES_AT_ONCE = 25;

/** The filters of the list, with what they leave unsaid. */
export const listed = (filters) =>
  filters.tags ? { tags_match: TAGS_MATCH, ...filters } : filters;

export function pagesView(owner, answerTo) {
  const side = h("nav.links.groups", { "aria-label": "Documents and conversations" });
  const back = () => pagesHref(owner, lastList);
  const heading = listHeading(owner, back);
  const pages = h("div");
  const section = h("section.pages", { "aria-label": "Pages" }, heading.element, pages);
  const submit = h("button", "Apply");
  const panel = filterPanel({
    title: "Filters",
    names: FILTERS,
    tagsMatch: TAGS_MATCH,
    apply,
    submit,
  });
  const form = h("form", { autocomplete: "off", onsubmit: apply }, panel.element);
  // The filters of the list from which a conversation, a document or a page was opened.
  let lastList = {};
  let shownSide, shownPages, isStale, showSize;

  function apply(event) {
    event?.preventDefault();
    go(pagesHref(owner, panel.read()));
  }

  async function show(place) {
    const { page, filters, question } = place;
    const wider = without(filters, ["conversation_id", "document_id"]);
    const isOpened = page || filters.conversation_id || filters.document_id;
    if (!isOpened || Object.keys(wider).length) lastList = wider;
    const loading = [];
    const isNew = shownPages !== href(place);
    if (isNew) {
      shownPages = href(place);
      panel.show(filters);
      showSize = heading.show(page, listed(filters));
    }
    if (isNew || isStale) {
      const setting = { question, answerTo };
      const build = () =>
        page
          ? chosen(owner, page.split(","), { ...setting, open: !page.includes(",") }, back())
          : many(owner, listed(filters), setting, showSize);
      loading.push(load(pages, build, redraw));
    }
    const sideKey = href({ filters: wider, question });
    if (shownSide !== sideKey || isStale) {
      shownSide = sideKey;
      loading.push(load(side, () => groups(owner, wider).catch(onlyOutages)));
    }
    isStale = false;
    await Promise.all(loading);
    if (isNew && section.getBoundingClientRect().top < 0) section.scrollIntoView();
    markCurrent(side, (link) => isChosen(link, route()));
  }

  function clear(isOnScreen) {
    isStale = true;
    // An answer to “Why?” depends on the other pages too.
    for (const one of isOnScreen ? pages.querySelectorAll(".why") : [side, pages]) fill(one);
  }

  return { element: h("div.browse", side, h("div", form, section)), show, clear };
}

async function many(owner, filters, setting, showSize) {
  const order = filters.conversation_id || filters.document_id ? "oldest" : "newest";
  const parameters = { owner_id: owner, ...sendable(filters) };
  const card = (page) => pageCard(page, setting);
  const [{ page_count: total }, list] = await Promise.all([
    get("pages/count", parameters),
    listing("pages", { ...parameters, order, limit: PAGES_AT_ONCE }, card, "No pages here."),
  ]);
  showSize(total, order);
  return list;
}

function chosen(owner, ids, setting, back) {
  async function card(id) {
    const page = await get(`pages/${encodeURIComponent(id)}`, { owner_id: owner }).catch(missing);
    return page ? pageCard(page, setting) : gone(id, back);
  }

  async function part(start = 0, limit) {
    const end = start + limit;
    return [await Promise.all(ids.slice(start, end).map(card)), end < ids.length && end];
  }

  return inParts({ key: ids.join(), noun: "pages", size: PAGES_AT_ONCE, part });
}

function gone(id, back) {
  markGone(id);
  const told = "This page is gone. It was forgotten, or it belongs to another owner.";
  return h(
    "div.card.gone",
    h("s", h("code", id)),
    h("p", told),
    h("a", { href: back }, "Back to the list"),
  );
}
