// Why pages were left out, and how to ask so that they are not: the nearest misses, or any one page.

import { described } from "../filters.js";
import { post } from "../lib/api.js";
import { h, load } from "../lib/dom.js";
import { FIELDS, without } from "../lib/fields.js";
import { number } from "../lib/format.js";
import { go, href, route } from "../lib/route.js";
import { researchRequest } from "./form.js";
import { foundCard, shares } from "./found.js";

const both = new Intl.ListFormat("en");

export function nearMisses(owner, question, result) {
  const returned = new Set(result.pages.map((page) => page.page_id));
  const body = h("div");

  async function misses() {
    const answer = await post("research/explain", researchRequest(owner, question));
    const item = (verdict) => {
      const card = foundCard(verdict.page, verdict);
      card.append(h("div.verdict", judged(question, verdict, answer, result)));
      return h("li", card);
    };
    const items = answer.verdicts.filter((verdict) => !returned.has(verdict.page_id)).map(item);
    return [
      h("ul", items),
      h(
        "p.empty",
        items.length ? "" : "No other page was ranked. ",
        "To ask about any page, find it under Pages and choose “Why?”.",
      ),
    ];
  }

  const ontoggle = ({ target }) => target.open && load(body, misses);
  const summary = h("summary", "Near misses: what was left out, and why");
  return h("details.misses", { open: !returned.size, ontoggle }, summary, body);
}

/** A button that fills `target` with what the question does with a page. */
export function whyButton(question, answerTo, page, target) {
  async function explain() {
    const result = answerTo(question);
    const at = result?.pages.findIndex((found) => found.page_id === page.page_id) ?? -1;
    if (at >= 0)
      return told(h("p", h("b", `Returned, in place ${at + 1}.`)), result.explanations[at]);
    const request = { ...researchRequest(page.owner_id, question), page_id: page.page_id };
    const answer = await post("research/explain", request);
    const [verdict] = answer.verdicts;
    const unready = page.enrichment !== "done" && h("p", "Its enrichment is not done.");
    return told([judged(question, verdict, answer, result), unready], verdict);
  }

  const told = (outcome, { signals, matching_words: words }) =>
    h(
      "div.verdict",
      h("p.clip", h("q", question.query)),
      outcome,
      h("p", `Words in common: ${words.join(", ") || "none"}.`),
      Object.keys(signals).length && shares(signals),
    );
  const title = "Why the question does or does not return this page";
  return h("button.quiet", { title, onclick: () => load(target, explain) }, "Why?");
}

function judged(question, verdict, answer, result) {
  const [cause, remedy, changed] = OUTCOMES[verdict.outcome]({
    question,
    result,
    ...answer,
    ...verdict,
  });
  const onclick = () => go(href({ ...route(), view: null, question: changed }));
  return h("p", h("b", cause), " ", remedy && h("button", { onclick }, remedy));
}

// Each gives the cause and, where one can help, a button's text and the question that it asks.
const OUTCOMES = {
  returned({ question, result, page }) {
    if (!page) return ["The profile at the top of the context quotes it."];
    if (!result) return ["The search returns it."];
    const agent = question.budget === "high" && result.trace.some((step) => step.prompt_tokens);
    if (!agent)
      return ["It was not in that answer, but the search returns it now. Choose Refresh."];
    const cause = "The search returns it, but the research agent's answer did not.";
    return [cause, "Ask without the agent", { ...question, budget: "mid" }];
  },
  filtered_out({ question, excluded_by: names }) {
    const set = names.map((name) => (question[name] ? name : "tags_match"));
    const filters = set.map((name) => `“${described(name, question[name])}”`);
    const dropped = names.includes("tags") ? [...names, "tags_match"] : names;
    return [
      `Excluded by the ${names.length > 1 ? "filters" : "filter"} ${both.format(filters)}.`,
      `Ask without ${both.format(names.map((name) => FIELDS[name].label))}`,
      without(question, dropped),
    ];
  },
  low_score({ question, page, min_relevance_score: least }) {
    const enough = Math.max(Math.floor(page.relevance_score * 1000 - 0.1) / 1000, 0);
    return [
      `Its score of ${page.relevance_score} is under the minimum of ${least}.`,
      `Ask with a minimum of ${enough}`,
      { ...question, min_relevance: `${enough}` },
    ];
  },
  no_room({ question, max_tokens: given, tokens_needed: needed }) {
    return [
      `It matches well enough, but it did not fit into the ${number(given)} max tokens.`,
      needed && `Ask with ${number(needed)} tokens`,
      { ...question, max_tokens: `${needed}` },
    ];
  },
  folded: () => ["It is one of many pages that are alike, and the best of them stands for all."],
  not_a_candidate({ question }) {
    return [
      "It was not ranked: the search takes only the best matches, and it is not among them.",
      question.budget === "low" && "Ask with the budget Mid",
      { ...question, budget: "mid" },
    ];
  },
};
