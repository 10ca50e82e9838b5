// Forgetting, after a confirmation with a count that is fresh from the server.

import { get, post } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count, minute } from "../lib/format.js";
import { notify } from "../lib/notice.js";
import { changed, pagesHref, route } from "../lib/route.js";

export function forgetOwner(owner) {
  return forget({
    title: "Forget this owner?",
    subject: owner,
    request: { owner_id: owner, all: true },
    counted: () => countPages({ owner_id: owner }),
    destination: "#",
  });
}

export function forgetConversation(owner, conversation) {
  const request = { owner_id: owner, conversation_id: conversation };
  return forget({
    title: "Forget this conversation?",
    subject: conversation,
    request,
    counted: () => countPages(request),
    destination: pagesHref(owner),
  });
}

export function forgetPage({ owner_id, page_id, created_at, abstract }) {
  return forget({
    title: "Forget this page?",
    subject: `${minute(created_at)}: ${abstract.summary}`,
    request: { owner_id, page_ids: [page_id] },
    counted: () => get(`pages/${page_id}`, { owner_id }).then(() => 1),
    destination: pagesHref(owner_id, { ...route(), page: null }),
  });
}

const countPages = async (filter) => (await get("pages/count", filter)).page_count;

async function forget({ title, subject, request, counted, destination }) {
  let pages;
  try {
    pages = count(await counted(), "page");
  } catch (error) {
    return notify(error.message);
  }
  const done = await formDialog({
    title,
    body: [
      h("blockquote.text", subject),
      h("p", `This deletes ${pages}, with abstracts and vectors. It cannot be undone.`),
    ],
    action: `Forget ${pages}`,
    danger: true,
    submit: () => post("forget", request),
  });
  if (!done) return;
  notify(`Forgot ${count(done.deleted, "page")}.`);
  changed(destination);
}
