// One line of a profile: a quotation from a page, with what is needed to understand it.

import { writeButton } from "../lib/access.js";
import { h } from "../lib/dom.js";
import { pagesHref } from "../lib/route.js";
import { ownDay } from "../lib/time.js";

/** `choose` takes the line, its new `in_profile`, and what to say once that is stored. */
export function lineCard(owner, line, choose) {
  const { question, earlier, pinned, is_outdated, until, said_at } = line;
  const pin = () => choose(line, true, "Pinned the line.");
  const unpin = () => choose(line, null, "Unpinned the line.");
  const remove = () => choose(line, false, "Removed the line, and any repeats. The page is kept.");
  // A pinned line may stand for a whole page, and removing it would take that page's other lines.
  const buttons = pinned
    ? writeButton("button.quiet", unpin, "Unpin")
    : [writeButton("button.quiet", pin, "Pin"), writeButton("button.quiet.warn", remove, "Remove")];
  return h(
    "li.card.statement",
    { "data-line": line.statement_id, tabindex: -1 },
    h(
      "div.words",
      aside("Said earlier", earlier),
      aside("Was asked", question),
      quotation(line),
      is_outdated && h("small.outdated", "May be outdated: the line above was said later."),
      until && h("small", `A passing state, kept until ${ownDay(until, said_at)}.`),
    ),
    h("div.actions", pinned && h("span.tag", "pinned"), buttons, dateLink(owner, line)),
  );
}

export function removedCard(line, choose) {
  const undo = () => choose(line, null, "Undid the removal.");
  return h(
    "li.card.statement.gone",
    { "data-line": line.statement_id, tabindex: -1 },
    h("div.words", h("s.text", line.text)),
    h("div.actions", h("small", "Removed"), writeButton("button.link", undo, "Undo")),
  );
}

export const quotation = ({ speaker, text }) =>
  h("p", speaker && [h("b", h("bdi", speaker)), " "], h("q.text", text));

export const aside = (label, words) => words && h("small", `${label}: `, h("q.text", words));

export function dateLink(owner, { page_id: page, said_at }) {
  const title = "Open the page that says so";
  return h("a", { href: pagesHref(owner, { page }), title, "data-page": page }, ownDay(said_at));
}
