// What a research found.

import { h } from "../lib/dom.js";
import { pagesHref } from "../lib/route.js";
import { foundCard } from "./found.js";
import { nearMisses } from "./verdicts.js";

const PAGE_ID = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/;

export function results(asked) {
  const owner = asked.question.owner_id;
  const { pages, explanations, degraded, summary } = asked.result;
  const cards = pages.map((page, at) => h("li", foundCard(owner, page, explanations[at], at + 1)));
  return [
    degraded.map((note) => h("p.caution", `Degraded: ${note}`)),
    summary && h("div.card", h("h3", "The agent's finding"), h("p.text", cite(owner, summary, pages))),
    cards.length ? h("ol", cards) : h("p.empty", "Nothing was returned."),
    nearMisses(asked),
  ];
}

/** The summary, with each page id shown as that page's place in the results. */
function cite(owner, summary, pages) {
  return summary.split(PAGE_ID).map((part) => {
    const place = pages.findIndex((page) => page.page_id === part) + 1;
    return place ? h("a", { href: pagesHref(owner, { page: part }) }, String(place)) : part;
  });
}
