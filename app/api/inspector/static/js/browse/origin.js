// Where a page is from: its owner if that is another, its time, conversation or document, and tags.

import { h } from "../lib/dom.js";
import { ownerName } from "../lib/format.js";
import { pagesHref, route } from "../lib/route.js";
import { minute } from "../lib/time.js";

export function origin({
  owner_id: owner,
  page_id: page,
  created_at,
  conversation_id,
  document_id,
  tags,
}) {
  const group = (noun, id, filter) =>
    id && h("a", { href: pagesHref(owner, filter), title: `Open this ${noun}` }, id);
  const link = {
    href: pagesHref(owner, { ...(document_id ? { document_id } : { conversation_id }), page }),
    title: "Open this page",
    "data-page": page,
  };
  return h(
    "div.origin",
    owner !== route().owner && h("b", ownerName(owner)),
    h("a", link, minute(created_at)),
    conversation_id !== document_id && group("conversation", conversation_id, { conversation_id }),
    group("document", document_id, { document_id }),
    tags.map((tag) => h("span.tag", tag)),
  );
}

/** Strike out the links to a page that is gone. */
export function markGone(page) {
  for (const link of document.querySelectorAll(`a[data-page="${CSS.escape(page)}"]`)) {
    link.replaceWith(h("s", { title: "This page was forgotten." }, link.textContent));
  }
}
