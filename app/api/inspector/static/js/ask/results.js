// What a research found.

import { h } from "../lib/dom.js";
import { FILTERS } from "../lib/fields.js";
import { pagesHref } from "../lib/route.js";
import { foundCard } from "./found.js";
import { nearMisses } from "./verdicts.js";

const PAGE_ID = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/;
const NARROWING = [...FILTERS, "page_ids", "max_tokens", "min_relevance"];

export function results(owner, question, result) {
  const { pages, explanations, degraded, summary } = result;
  const cards = pages.map((page, at) => h("li", foundCard(page, explanations[at], at + 1)));
  return [
    degraded.map((note) => h("p.caution.sentence", note)),
    summary && h("div.card", h("h3", "The agent's finding"), h("p.text", cite(summary, pages))),
    cards.length ? h("ol", cards) : h("p.empty", nothing(question, result)),
    nearMisses(owner, question, result),
  ];
}

function nothing(question, { formatted_context: context }) {
  if (context) return "The context holds the profile, and no other page.";
  const isNarrowed = NARROWING.some((name) => question[name]);
  return isNarrowed
    ? "Nothing was found within these filters and limits."
    : "Nothing in memory bears on this, so a model would get no context.";
}

/** The summary, with each page id shown as that page's place in the results. */
function cite(summary, pages) {
  return summary.split(PAGE_ID).map((part) => {
    const at = pages.findIndex((page) => page.page_id === part);
    if (at < 0) return part;
    return h(
      "a",
      { href: pagesHref(pages[at].owner_id, { page: part }), "data-page": part },
      `${at + 1}`,
    );
  });
}
