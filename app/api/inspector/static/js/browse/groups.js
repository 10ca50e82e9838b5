// An owner's documents and conversations, each a link to its pages.

import { h } from "../lib/dom.js";
import { sendable } from "../lib/fields.js";
import { count } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { pagesHref } from "../lib/route.js";
import { day } from "../lib/time.js";
import { listed } from "./view.js";

/** Those with a page that passes the filters. The links keep the filters, so the counts hold. */
export async function groups(owner, filters) {
  const link = (name, id, title, when, pages) =>
    h(
      "a",
      { href: pagesHref(owner, { ...filters, [name]: id }), title: id, "data-filter": name },
      title || h("span", id),
      h("small", `${when} · ${count(pages, "page")}`, title && ` · ${id}`),
    );
  const document = ({ document_id: id, title, updated_at: time, page_count: pages }) =>
    link(
      "document_id",
      id,
      title && title !== id && h("span", title),
      `Stored ${day(time)}`,
      pages,
    );
  const conversation = ({ conversation_id: id, opening, last_created_at, page_count: pages }) =>
    link("conversation_id", id, opening && h("span.clip", opening), day(last_created_at), pages);
  const parameters = { owner_id: owner, ...sendable(listed(filters)) };
  const [documents, conversations] = await Promise.all([
    listing("documents", { ...parameters, limit: 10 }, document),
    listing("conversations", { ...parameters, limit: 30 }, conversation),
  ]);
  const section = (title, list) =>
    list && h("section", { "aria-label": title }, h("h3", title), list);
  return [
    h("a", { href: pagesHref(owner, filters) }, "All pages"),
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
