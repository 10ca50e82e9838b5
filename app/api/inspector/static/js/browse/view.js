// The view of pages: documents and conversations on one side, and the chosen pages on the other.

import { forgetMatching, forgetWhole } from "../actions/forget.js";
import { filterPanel } from "../filters.js";
import { writeButton } from "../lib/access.js";
import { get, missing, onlyOutages } from "../lib/api.js";
import { fill, h, load, markCurrent, removeItem } from "../lib/dom.js";
import { FILTERS, sendable, without } from "../lib/fields.js";
import { count } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { go, href, pagesHref, route } from "../lib/route.js";
import { groups, isChosen } from "./groups.js";
import { markGone } from "./origin.js";
import { pageCard } from "./page.js";

// Whoever lists a tag, or forgets it, does not mean the untagged pages too.
const TAGS_MATCH = "any_strict";

/** The filters of the list, with what they leave unsaid. */
export const listed = (filters) =>
  filters.tags ? { tags_match: TAGS_MATCH, ...filters } : filters;

export function pagesView(owner, answerTo) {
  const side = h("nav.links.groups", { "aria-label": "Documents and conversations" });
  const pages = h("section.pages", { "aria-label": "Pages" });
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
      loading.push(
        load(pages, () =>
          page ? one(owner, page, setting) : many(owner, listed(filters), setting),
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
    if (isNew && pages.getBoundingClientRect().top < 0) pages.scrollIntoView();
    markCurrent(side, (link) => isChosen(link, route()));
  }

  function clear(inPlace) {
    shownSide = undefined;
    if (inPlace) return;
    shownPages = undefined;
    fill(side);
    fill(pages);
  }

  return { element: h("div.browse", side, h("div", form, pages)), show, clear };
}

async function many(owner, filters, setting) {
  const { conversation_id, document_id } = filters;
  const name = conversation_id ?? document_id;
  const order = name ? "oldest" : "newest";
  const parameters = { owner_id: owner, ...sendable(filters) };
  const size = h("small");

  function onForgotten(card) {
    removeItem(card.closest("li"));
    fill(size, `${count(--total, "page")}, ${order} first`);
  }

  const card = (page) => pageCard(page, { ...setting, onForgotten });
  let [{ page_count: total }, list] = await Promise.all([
    get("pages/count", parameters),
    listing("pages", { ...parameters, order, limit: 25 }, card, "No pages here."),
  ]);
  const whole = (noun, filter) =>
    writeButton("button.warn", () => forgetWhole(owner, noun, filter), `Forget ${noun}`);
  const actions = h(
    "div.actions",
    conversation_id && whole("conversation", { conversation_id }),
    document_id && whole("document", { document_id }),
    writeButton("button.warn", () => forgetMatching(owner, filters), "Forget matching…"),
  );
  fill(size, `${count(total, "page")}, ${order} first`);
  return [h("header.heading", h("h2.clip", name ?? "All pages"), size, total && actions), list];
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
  const heading = h("header.heading", h("h2", "One page"));
  return [heading, page ? pageCard(page, { ...setting, onForgotten, open: true }) : gone()];
}
