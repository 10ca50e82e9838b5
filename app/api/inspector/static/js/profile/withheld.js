// What the owner asked in a chat to have forgotten. It stays stored until a person decides.

import { forgetWithheld } from "../actions/forget.js";
import { writeButton } from "../lib/access.js";
import { remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { notify } from "../lib/notice.js";
import { pagesHref } from "../lib/route.js";
import { aside, dateLink, quotation } from "./line.js";

export function withheldSection(owner, requests, onRestore) {
  const told = requests.length
    ? "The owner asked to have these forgotten. They are still stored, and only a direct question brings them up."
    : "Nothing. What the owner asks in a chat to have forgotten appears here.";
  const cards = requests.map((request) => requestCard(owner, request, onRestore));
  return h(
    "section.withheld",
    { "aria-label": "Withheld" },
    h("header.heading", h("h2", { tabindex: -1 }, "Withheld")),
    h("p.empty", told),
    cards.length && h("ul", cards),
  );
}

function requestCard(owner, request, onRestore) {
  const { about, page_ids: ids } = request;
  const subjects = about.map((words) => aside("About", words));
  return h(
    "li.card.statement",
    h("div.words", quotation(request), subjects),
    h(
      "div.actions",
      h("a", { href: pagesHref(owner, { page: ids.join() }) }, count(ids.length, "page")),
      writeButton("button.quiet", () => onRestore(request), "Restore"),
      writeButton("button.quiet.warn", () => forgetWithheld(owner, request), "Forget for good"),
      dateLink(owner, request),
    ),
  );
}

export async function restore(owner, { statement_id: id }) {
  await remove(`profile/withheld/${id}`, { owner_id: owner });
  notify("Restored what that request withheld.");
}
