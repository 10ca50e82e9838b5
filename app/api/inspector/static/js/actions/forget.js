// Forgetting, after a preview of what would go that is fresh from the server.

import { described } from "../filters.js";
import { post } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { fill, h, load } from "../lib/dom.js";
import { sendable } from "../lib/fields.js";
import { field, values } from "../lib/form.js";
import { count, number, ownerName } from "../lib/format.js";
import { notify } from "../lib/notice.js";
import { changed, pagesHref } from "../lib/route.js";
import { excerpt } from "../lib/text.js";
import { minute } from "../lib/time.js";

const SHOWN = 5;
const TYPING_MS = 250;

export function forgetOwner(owner) {
  return forgetAndGo("#", "Forget this owner?", ownerName(owner), { owner_id: owner, all: true });
}

/** `filter` names a conversation or a document. */
export function forgetWhole(owner, noun, filter) {
  const [name] = Object.values(filter);
  return forgetAndGo(pagesHref(owner), `Forget this ${noun}?`, name, {
    owner_id: owner,
    ...filter,
  });
}

/** The pages that pass the filters, and that hold a phrase if one is typed. */
export function forgetMatching(owner, filters) {
  const subject = Object.entries(filters).map((entry) => described(...entry));
  const request = { owner_id: owner, ...sendable(filters) };
  return forgetAndGo(
    null,
    "Forget matching pages?",
    subject.join("\n"),
    request,
    field("containing"),
  );
}

/** Resolves to whether it is gone. */
export function forgetPage({ owner_id, page_id }) {
  return forget("Forget this page?", null, { owner_id, page_ids: [page_id] });
}

async function forgetAndGo(destination, ...what) {
  const from = location.hash;
  if (await forget(...what)) changed(location.hash === from && destination);
}

async function forget(title, subject, request, phraseField) {
  const confirm = h("button.danger", { disabled: true }, "Forget");
  const preview = h("div.preview", { "aria-live": "polite" }, "Counting…");
  let wanted, timer;

  async function look() {
    const asked = wanted;
    if (Object.keys(asked).length === 1) return h("p", "Type a phrase, or set filters first.");
    const { matched, pages } = await post("forget", { ...asked, dry_run: true });
    if (asked !== wanted) return;
    // An owner with no pages may still have a mission.
    if (!matched && !asked.all) return h("p", "No page matches, so there is nothing to forget.");
    fill(confirm, `Forget ${count(matched, "page")}`).disabled = false;
    return listed(matched, pages.slice(0, SHOWN), asked.containing);
  }

  // Only what has been previewed can be confirmed.
  function update(delay) {
    wanted = { ...request, ...(phraseField && values(phraseField)) };
    fill(confirm, "Forget").disabled = true;
    clearTimeout(timer);
    timer = setTimeout(() => load(preview, look), delay);
  }

  phraseField?.addEventListener("input", () => update(TYPING_MS));
  update(0);
  const closed = formDialog({
    title,
    body: [subject && h("blockquote.text", subject), phraseField, preview],
    confirm,
    working: "Forgetting…",
    submit: () => post("forget", wanted),
  });
  phraseField?.focus();
  const done = await closed;
  if (done)
    notify(done.deleted ? `Forgot ${count(done.deleted, "page")}.` : "No page was left to forget.");
  return Boolean(done);
}

function listed(matched, pages, phrase) {
  const item = (page) =>
    h("li", h("small", minute(page.created_at)), h("p", excerpt(page.content, phrase)));
  return [
    h("ul", pages.map(item)),
    matched > pages.length && h("small", `and ${number(matched - pages.length)} more`),
    h(
      "p",
      `This deletes ${count(matched, "page")}, with all that was made from ${matched === 1 ? "it" : "them"}. It cannot be undone.`,
    ),
  ];
}
