// A ranked page: its text with the matching words marked, and what raised its score.

import { origin } from "../browse/origin.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { styled, textClass } from "../lib/text.js";
import { pageChoices } from "../profile/choices.js";

const SIGNALS = {
  keyword: ["keywords", "It holds the question's words."],
  vector: ["meaning", "Its vector is near the question's."],
  late_interaction: ["word by word", "Each word of the question has a near one in it."],
  date: ["date", "It is from, or speaks of, a time that the question names."],
  speaker: ["speaker", "The question names who said it."],
  neighbours: ["neighbours", "The turn before or after it matches."],
  conversation: ["conversation", "Its conversation holds a good match."],
  own_reply: ["reply", "The assistant's reply to it matches."],
  statement: ["statement", "What the owner said of themselves in it bears on the question."],
  chat: ["chat", "It matches what was said before the question."],
};

export function foundCard(page, { signals, matching_words }, place) {
  const score = h("b.score", { title: "Relevance, from 0 to 1" }, page.relevance_score.toFixed(2));
  const choices = pageChoices(page);
  return h(
    "article.card",
    h(
      "header",
      place && h("b.place", String(place)),
      origin(page),
      h("div.actions", h("small", count(page.token_count, "token")), score, choices.button),
    ),
    h(`p.${textClass(page)}`, styled(page.content, matching_words)),
    choices.list,
    shares(signals),
  );
}

export function shares(signals) {
  const parts = Object.entries(signals).filter(([, share]) => share >= 0.005);
  const segment = ([name, share]) => h("i", { "data-signal": name, "--share": share });
  const label = ([name, share]) => {
    const [text, meaning] = SIGNALS[name] ?? [name, ""];
    const about = { "data-signal": name, title: `${name}: ${meaning}` };
    return h("span", about, `${text} `, h("b", `${Math.round(share * 100)}%`));
  };
  return h("div.signals", h("div.shares", parts.map(segment)), parts.map(label));
}
