// The view of pages: documents and conversations on one side, and the chosen pages on the other.

import { filterPanel } from "../filters.js";
import { get, missing, onlyOutages } from "../lib/api.js";
import { fill, h, load, markCurrent, removeItem } from "../lib/dom.js";
import { FILTERS, sendable, without } from "../lib/fields.js";
import { listing } from "../lib/listing.js";
import { complain } from "../lib/notice.js";
import { go, href, pagesHref, route } from "../lib/route.js";
import { groups, isChosen } from "./groups.js";
import { listHeading } from "./heading.js";
import { markGone } from "./origin.js";
import { pageCard } from "./page.js";

// Whoever lists a tag, or forgets it, does not mean the untagged pages too.
const TAGS_MATCH = "any_strict";
const PAGES_AT_ONCE = 25;

/** The filters of the list, with what they leave unsaid. */
export const listed = (filters) =>
  filters.tags ? { tags_match: TAGS_MATCH, ...filters } : filters;

export function pagesView(owner, answerTo) {
  const side = h("nav.links.groups", { "aria-label": "Documents and conversations" });
  const heading = listHeading(owner);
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
  let shownSide, shownPages;

  function apply(event) {
    event?.preventDefault();
    go(pagesHref(owner, panel.read()));
  }

  async function show(place) {
    const { page, filters, question } = place;
    const loading = [];
    const isNew = shownPages !== href(place);
    if (isNew) {
      shownPages = href(place);
      panel.show(filters);
      const setting = { question, answerTo };
      const showSize = heading.show(page, listed(filters));
      loading.push(
        load(pages, () =>
          page
            ? chosen(owner, page.split(","), { ...setting, open: !page.includes(",") })
            : many(owner, listed(filters), setting, showSize),
        ),
      );
    }
    const sideKey = href({
      filters: without(filters, ["conversation_id", "document_id"]),
      question,
    });
    if (shownSide !== sideKey) {
      shownSide = sideKey;
      loading.push(load(side, () => groups(owner, filters).catch(onlyOutages)));
    }
    await Promise.all(loading);
    if (isNew && section.getBoundingClientRect().top < 0) section.scrollIntoView();
    markCurrent(side, (link) => isChosen(link, route()));
  }

  function clear(inPlace) {
    shownSide = undefined;
    if (inPlace) return;
    shownPages = undefined;
    fill(side);
    fill(pages);
  }

  return { element: h("div.browse", side, h("div", form, section)), show, clear };
}

async function many(owner, filters, setting, showSize) {
  const order = filters.conversation_id || filters.document_id ? "oldest" : "newest";
  const parameters = { owner_id: owner, ...sendable(filters) };

  function onForgotten(card) {
    removeItem(card.closest("li"));
    showSize(--total, order);
  }

  const card = (page) => pageCard(page, { ...setting, onForgotten });
  let [{ page_count: total }, list] = await Promise.all([
    get("pages/count", parameters),
    listing("pages", { ...parameters, order, limit: PAGES_AT_ONCE }, card, "No pages here."),
  ]);
  showSize(total, order);
  return list;
}

async function chosen(owner, ids, setting) {
  async function showMore() {
    more.disabled = true;
    const rest = chosen(owner, ids.slice(PAGES_AT_ONCE), setting);
    const added = await rest.finally(() => (more.disabled = false));
    more.replaceWith(added);
    added.querySelector("a").focus();
  }

  const more = h("button.more", { onclick: () => showMore().catch(complain) }, "More pages");
  const cards = await Promise.all(ids.slice(0, PAGES_AT_ONCE).map((id) => one(owner, id, setting)));
  return h("div", cards, ids.length > PAGES_AT_ONCE && more);
}

async function one(owner, id, setting) {
  function gone() {
    markGone(id);
    const told = "This page is gone. It was forgotten, or it belongs to another owner.";
    return h(
      "div.card.gone",
      h("s", h("code", id)),
      h("p", told),
      h("a", { href: pagesHref(owner) }, "See all pages"),
    );
  }

  const page = await get(`pages/${encodeURIComponent(id)}`, { owner_id: owner }).catch(missing);
  const onForgotten = (card) => card.replaceWith(gone());
  return page ? pageCard(page, { ...setting, onForgotten }) : gone();
}
