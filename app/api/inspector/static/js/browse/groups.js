// An owner's documents and conversations, each a link to its pages.

import { h } from "../lib/dom.js";
import { picked } from "../lib/fields.js";
import { count } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { pagesHref } from "../lib/route.js";
import { day } from "../lib/time.js";

export async function groups(owner, filters) {
  const range = picked(filters, ["after", "before"]);
  const link = (name, id, title, time, pages, kept) =>
    h(
      "a",
      { href: pagesHref(owner, { ...kept, [name]: id }), title: id, "data-filter": name },
      h("span.clip", title || id),
      h("small.clip", `${day(time)} · ${count(pages, "page")}`, title && ` · ${id}`),
    );
  const document = (one) =>
    link("document_id", one.document_id, one.title, one.updated_at, one.page_count);
  const conversation = (one) =>
    link(
      "conversation_id",
      one.conversation_id,
      one.opening,
      one.last_created_at,
      one.page_count,
      range,
    );
  const [documents, conversations] = await Promise.all([
    listing("documents", { owner_id: owner, limit: 10 }, document),
    listing("conversations", { owner_id: owner, ...range, limit: 30 }, conversation),
  ]);
  const section = (title, list) =>
    list && h("section", { "aria-label": title }, h("h3", title), list);
  return [
    h("a", { href: pagesHref(owner, range) }, "All pages"),
    section("Documents", documents),
    section("Conversations", conversations),
  ];
}

export function isChosen(link, { page, filters }) {
  const name = link.dataset.filter;
  return name
    ? filters[name] === link.title
    : !page && !filters.conversation_id && !filters.document_id;
}
