// Forgetting, after a preview that is fresh from the server. Only the pages that it counted go.

import { described } from "../filters.js";
import { post } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { fill, h, load } from "../lib/dom.js";
import { FILTERS, picked, sendable, without } from "../lib/fields.js";
import { field, values } from "../lib/form.js";
import { count, ownerName } from "../lib/format.js";
import { writeList } from "../lib/list.js";
import { notify } from "../lib/notice.js";
import { changed } from "../lib/route.js";
import { previewed } from "./preview.js";

const TYPING_MS = 250;
// The most that /forget takes.
const IDS_AT_ONCE = 10_000;

export function forgetOwner(owner) {
  return forgetAndGo("#", "Forget this owner?", ownerName(owner), { owner_id: owner, all: true });
}

/** `filter` names a conversation or a document. `back` is where to go once it is gone. */
export function forgetWhole(owner, noun, filter, back) {
  const [name] = Object.values(filter);
  return forgetAndGo(back, `Forget this ${noun}?`, name, { owner_id: owner, ...filter });
}

/** The pages that pass the filters, and that hold a phrase if one is typed. */
export function forgetMatching(owner, filters, back) {
  const subject = Object.entries(picked(filters, FILTERS)).map((entry) => described(...entry));
  const choice = { owner_id: owner, ...filters };
  return forgetAndGo(back, "Forget matching pages?", subject.join("\n"), choice, {
    phrase: phraseFields(),
  });
}

/** The pages that a request in a chat withholds. */
export function forgetWithheld(owner, { text, page_ids }) {
  const choice = { owner_id: owner, page_ids: writeList(page_ids) };
  const caution = "Whole pages go, with anything else that was said in them.";
  return forgetAndGo(null, "Forget this for good?", text, choice, { caution });
}

export function forgetPage({ owner_id, page_id }) {
  return forgetAndGo(null, "Forget this page?", null, { owner_id, page_ids: page_id });
}

async function forgetAndGo(destination, ...what) {
  const from = location.hash;
  const outcome = await forget(...what);
  if (outcome) changed(outcome.isAllGone && location.hash === from && destination);
}

function phraseFields() {
  const phrase = field("containing");
  const only = h("input", { type: "checkbox", disabled: true });
  const oninput = () => (only.disabled = !values(phrase).containing);
  const offer = h("label.check", only, "Remove only the phrase, and keep the pages");
  return {
    element: h("div.stack", { oninput }, phrase, offer),
    read: () => ({ ...values(phrase), ...(only.checked && !only.disabled && { redact: true }) }),
    focus: () => phrase.focus(),
  };
}

/** Resolves to undefined if nothing was done. `choice` holds filters as they are typed. */
async function forget(title, subject, choice, { phrase, caution } = {}) {
  const confirm = h("button.danger", { disabled: true }, "Forget");
  const preview = h("div.preview", { "aria-live": "polite" }, "Counting…");
  // It adds up over all tries, since one may fail half way.
  const done = { deleted: 0, redacted: 0 };
  let wanted, counted, timer;

  async function look() {
    const asked = wanted;
    if (!Object.keys(without(asked, ["owner_id", "tags_match"])).length)
      return h("p", "Type a phrase, or set filters first.");
    const request = sendable(asked);
    const found = await dryRun(request);
    if (asked !== wanted) return;
    // An owner with no pages may still have a mission.
    if (!found.matched && !asked.all)
      return h("p", "No page matches, so there is nothing to forget.");
    counted = { request, ids: found.page_ids };
    const [action, effect] = wording(found.matched, asked.redact);
    fill(confirm, action).disabled = false;
    return [previewed(found, asked.containing), h("p", `${effect} It cannot be undone.`)];
  }

  // Only what has been previewed can be confirmed.
  function update(delay) {
    wanted = { ...choice, ...phrase?.read() };
    fill(confirm, "Forget").disabled = true;
    clearTimeout(timer);
    timer = setTimeout(() => load(preview, look), delay);
  }

  phrase?.element.addEventListener("input", () => update(TYPING_MS));
  update(0);
  const closed = formDialog({
    title,
    body: [
      subject && h("blockquote.text", subject),
      caution && h("p.caution", caution),
      phrase?.element,
      preview,
    ],
    confirm,
    working: "Forgetting…",
    submit: () => carryOut(counted, done),
  });
  phrase?.focus();
  const kept = await closed;
  if (kept === undefined && !done.deleted && !done.redacted) return;
  notify(report(done, kept));
  return { isAllGone: kept === 0 && !counted.request.containing };
}

const dryRun = (request) => post("forget", { ...without(request, ["redact"]), dry_run: true });

/** Adds what it does to `done`. Resolves to how many pages match that were not counted. */
async function carryOut({ request, ids }, done) {
  // The filters go along, which spares a page that was edited and no longer passes them.
  const filters = without(request, ["all"]);
  for (let at = 0; at < ids.length; at += IDS_AT_ONCE) {
    const answer = await post("forget", { ...filters, page_ids: ids.slice(at, at + IDS_AT_ONCE) });
    for (const name in done) done[name] += answer[name] ?? 0;
  }
  if (request.page_ids) return 0;
  const counted = new Set(ids);
  const kept = (await dryRun(request)).page_ids.filter((id) => !counted.has(id)).length;
  if (request.all && !kept) done.deleted += (await post("forget", request)).deleted;
  return kept;
}

/** The text of the button, and what it does. */
function wording(matched, redact) {
  const pages = count(matched, "page");
  if (redact) return [`Remove it from ${pages}`, `The phrase becomes “[removed]” in ${pages}.`];
  const them = matched === 1 ? "it" : "them";
  return [`Forget ${pages}`, `This deletes ${pages}, with all that was made from ${them}.`];
}

function report({ deleted, redacted }, kept) {
  const sentences = [
    deleted && `Forgot ${count(deleted, "page")}.`,
    redacted && `Removed the phrase from ${count(redacted, "page")}.`,
    !deleted && !redacted && "No page was left to forget.",
    kept && `Kept ${count(kept, "page")} that came after the count.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
