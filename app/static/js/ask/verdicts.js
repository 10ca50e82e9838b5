// Why pages were left out: the nearest misses, or any one page.

import { post } from "../lib/api.js";
import { h, load } from "../lib/dom.js";
import { foundCard, shares } from "./found.js";

export function nearMisses({ question, result }) {
  const returned = new Set(result.pages.map((page) => page.page_id));
  const body = h("div");

  async function misses() {
    const { verdicts, min_relevance_score: least } = await post("research/explain", question);
    const item = (verdict) => {
      const card = foundCard(question.owner_id, verdict.page, verdict);
      card.append(h("p.verdict", reason(verdict, least)));
      return h("li", card);
    };
    const items = verdicts.filter((verdict) => !returned.has(verdict.page_id)).map(item);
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

/** A button that fills `target` with what became of a page in the last research. */
export function whyButton({ question, result }, page, target) {
  async function explain() {
    const at = result.pages.findIndex((found) => found.page_id === page.page_id);
    if (at >= 0) return told(`Returned, in place ${at + 1}.`, result.explanations[at]);
    const answer = await post("research/explain", { ...question, page_id: page.page_id });
    const [verdict] = answer.verdicts;
    const unready = page.enrichment !== "done" && " Its enrichment is not done.";
    return told([reason(verdict, answer.min_relevance_score), unready], verdict);
  }

  const told = (text, { signals, matching_words: words }) =>
    h(
      "div.verdict",
      h("p.clip", h("q", question.query)),
      h("p", h("b", text), ` Words in common: ${words.join(", ") || "none"}.`),
      Object.keys(signals).length && shares(signals),
    );
  const title = "Why the last question did or did not return this page";
  return h("button.quiet", { title, onclick: () => load(target, explain) }, "Why?");
}

function reason({ outcome, page }, least) {
  const score = page?.relevance_score;
  return {
    returned: "Not in that answer, but a search without the agent returns it now.",
    no_room: `Its score of ${score} is enough, but better pages used up the max tokens.`,
    low_score: `Its score of ${score} is under the minimum of ${least}.`,
    not_a_candidate: "Not ranked: neither keywords nor meaning put it among the candidates.",
    filtered_out: "The question's filters exclude it.",
  }[outcome];
}
