// What a research found.

import { h } from "../lib/dom.js";
import { pagesHref } from "../lib/route.js";
import { foundCard } from "./found.js";
import { nearMisses } from "./verdicts.js";

const PAGE_ID = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/;

export function results(owner, question, result) {
  const { pages, explanations, degraded, summary } = result;
  const cards = pages.map((page, at) => h("li", foundCard(page, explanations[at], at + 1)));
  return [
    degraded.map((note) => h("p.caution.sentence", note)),
    summary && h("div.card", h("h3", "The agent's finding"), h("p.text", cite(summary, pages))),
    cards.length ? h("ol", cards) : h("p.empty", "Nothing was returned."),
    nearMisses(owner, question, result),
  ];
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
