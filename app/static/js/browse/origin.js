// Where a page is from: its time, conversation and tags.

import { h } from "../lib/dom.js";
import { minute } from "../lib/format.js";
import { pagesHref } from "../lib/route.js";

export function origin(owner, { page_id: page, created_at, conversation_id: conversation, tags }) {
  const link = (name, place, title, text) => h(name, { href: pagesHref(owner, place), title }, text);
  return h(
    "div.origin",
    link("a", { conversation, page }, "Open this page", minute(created_at)),
    conversation && link("a.clip", { conversation }, "Open this conversation", conversation),
    tags.map((tag) => h("span.tag.clip", tag)),
  );
}
