// The view of pages: conversations on one side, and the chosen pages on the other.

import { forgetConversation } from "../actions/forget.js";
import { get } from "../lib/api.js";
import { fill, h, load, markCurrent } from "../lib/dom.js";
import { count, day, minute } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { href, pagesHref, route } from "../lib/route.js";
import { pageCard } from "./page.js";

export function pagesView(owner, lastAsked) {
  const conversations = h("nav.links.conversations", { "aria-label": "Conversations" });
  const pages = h("section.pages", { "aria-label": "Pages" });
  const card = (page, open) => pageCard(page, lastAsked(), open);
  let shownRange;

  async function show({ conversation, page, after, before }) {
    const range = { after, before };
    const chosen = () => (page ? one(owner, page, card) : many(owner, conversation, range, card));
    const loading = [load(pages, chosen)];
    if (shownRange !== href(range)) {
      shownRange = href(range);
      loading.push(load(conversations, () => conversationList(owner, range)));
    }
    await Promise.all(loading);
    if (pages.getBoundingClientRect().top < 0) pages.scrollIntoView();
    markCurrent(conversations, (link) => link.title === (route().conversation ?? ""));
  }

  function clear() {
    shownRange = undefined;
    fill(conversations);
    fill(pages);
  }

  return { element: h("div.browse", conversations, pages), show, clear };
}

async function conversationList(owner, range) {
  const link = ({ conversation_id: conversation, opening, page_count, last_created_at }) =>
    h(
      "a",
      { href: pagesHref(owner, { conversation, ...range }), title: conversation },
      h("span.clip", opening || conversation),
      h("small.clip", `${day(last_created_at)} · ${count(page_count, "page")} · ${conversation}`),
    );
  const parameters = { owner_id: owner, ...range, limit: 30 };
  return [
    h("a", { href: pagesHref(owner, range) }, "All pages"),
    await listing("conversations", parameters, link, "No conversations."),
  ];
}

async function many(owner, conversation, range, card) {
  const filter = { owner_id: owner, conversation_id: conversation, ...range };
  const order = conversation ? "oldest" : "newest";
  const [{ page_count }, list] = await Promise.all([
    get("pages/count", filter),
    listing("pages", { ...filter, order, limit: 25 }, card, "No pages here."),
  ]);
  const about = [
    count(page_count, "page"),
    range.after && `from ${minute(range.after)}`,
    range.before && `before ${minute(range.before)}`,
    `${order} first`,
  ];
  const onclick = () => forgetConversation(owner, conversation);
  return [
    h(
      "header.heading",
      h("h2.clip", conversation ?? "All pages"),
      h("small", about.filter(Boolean).join(", ")),
      conversation && h("button.warn", { onclick }, "Forget conversation"),
    ),
    list,
  ];
}

async function one(owner, id, card) {
  const page = await get(`pages/${encodeURIComponent(id)}`, { owner_id: owner });
  return [h("header.heading", h("h2", "One page")), card(page, true)];
}
