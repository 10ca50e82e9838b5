// Why pages were left out, and how to ask so that they are not: the nearest misses, or any one page.

import { described } from "../filters.js";
import { post } from "../lib/api.js";
import { h, load } from "../lib/dom.js";
import { FIELDS } from "../lib/fields.js";
import { number } from "../lib/format.js";
import { writeList } from "../lib/list.js";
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
    if (at >= 0) {
      const found = { ...result.explanations[at], page: result.pages[at] };
      return told(h("p", h("b", `Returned, in place ${at + 1}.`)), found);
    }
    const request = { ...researchRequest(page.owner_id, question), page_id: page.page_id };
    const answer = await post("research/explain", request);
    const [verdict] = answer.verdicts;
    const unready = page.enrichment !== "done" && h("p", "Its enrichment is not done.");
    return told([judged(question, verdict, answer, result), unready], verdict);
  }

  const told = (outcome, { signals, matching_words: words, page: scored }) =>
    h(
      "div.verdict",
      h("p.clip", h("q", question.query)),
      outcome,
      h(
        "p",
        scored && `Score: ${scored.relevance_score}. `,
        `Words in common: ${words.join(", ") || "none"}.`,
      ),
      Object.keys(signals).length && shares(signals),
    );
  const title = "Why the question does or does not return this page";
  return h("button.quiet", { title, onclick: () => load(target, explain) }, "Why?");
}

function judged(question, verdict, answer, result) {
  const facts = { question, result, ...answer, ...verdict };
  const remedy = verdict.remedy ?? (leftOutByAgent(facts) && { budget: "mid" });
  const onclick = () => go(href({ ...route(), view: null, question: applied(remedy, question) }));
  const cause = h("b", CAUSES[verdict.outcome](facts));
  return h("p", cause, " ", remedy && h("button", { onclick }, offer(remedy)));
}

function leftOutByAgent({ outcome, page, result }) {
  const agentRan = result?.trace.some((step) => step.prompt_tokens);
  return outcome === "returned" && !page.retrieved_by.includes("profile") && agentRan;
}

const CAUSES = {
  returned(facts) {
    if (leftOutByAgent(facts))
      return "The search returns it, but the research agent's answer did not.";
    if (facts.page.retrieved_by.includes("profile")) return "The profile in the context quotes it.";
    if (!facts.result) return "The search returns it.";
    return "It was not in that answer, but the search returns it now. Choose Refresh.";
  },
  filtered_out({ question, excluded_by: names }) {
    const set = names.map((name) => (question[name] ? name : "tags_match"));
    const filters = set.map((name) => `“${described(name, question[name])}”`);
    return `Excluded by the ${names.length > 1 ? "filters" : "filter"} ${both.format(filters)}.`;
  },
  low_score: ({ page, min_relevance_score: least }) =>
    `Its score of ${page.relevance_score} is under the minimum of ${least}.`,
  no_room: ({ max_tokens: given }) =>
    `It matches well enough, but it did not fit into the ${number(given)} max tokens.`,
  folded: () => "Another page says much the same, and stands for it.",
  not_a_candidate: () => "The search takes only the best matches, and it is not among them.",
  in_chat: () => "The recent context already holds its words.",
  withheld: () =>
    "The owner asked in a chat to have it forgotten, so only a direct question brings it up. It can be restored under Profile.",
  nothing_searchable: () => "Nothing in it can be searched, so no question returns it.",
};

/** The question with the server's changes, as the address holds it. */
function applied(remedy, question) {
  const text = (value) => (Array.isArray(value) ? writeList(value) : `${value ?? ""}`);
  const changes = Object.entries(remedy).map(([name, value]) => [name, text(value)]);
  return { ...question, ...Object.fromEntries(changes) };
}

/** The button's text, which names every change. */
function offer(remedy) {
  const { after, before, conversation_id, document_id, page_ids } = remedy;
  const { budget, min_relevance: least, max_tokens: tokens } = remedy;
  const dropped = Object.keys(remedy).filter((name) => remedy[name] === null);
  const labels = new Set(dropped.map((name) => FIELDS[name.replace("_match", "")].label));
  const limits = [
    budget && "the budget Mid",
    least !== undefined && `a minimum of ${least}`,
    tokens && `${number(tokens)} tokens`,
  ].filter(Boolean);
  const parts = [
    (after || before) && "within its day",
    conversation_id && "within its conversation",
    document_id && "within its document",
    page_ids && "for this page alone",
    labels.size && `without ${both.format(labels)}`,
    limits.length && `with ${both.format(limits)}`,
  ];
  return `Ask ${parts.filter(Boolean).join(", ")}`;
}
