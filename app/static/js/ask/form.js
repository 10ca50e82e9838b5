// The question, its budget and its filters. Each control is named as its field in /research.

import { field, fill, h, values } from "../lib/dom.js";

const BUDGETS = { low: "Low: quickest", mid: "Mid: best search", high: "High: research agent" };
const TAG_MATCHES = {
  "": "Any of them, or untagged",
  all: "All of them, or untagged",
  any_strict: "Any of them",
  all_strict: "All of them",
  exact: "Exactly these",
};

export function questionForm(health) {
  const budget = select({ name: "budget", "aria-label": "Budget" }, BUDGETS);
  budget.value = "mid";
  // As on the server, the agent is the default where there is an LLM.
  health.then(({ llm }) => llm && (budget.value = "high"));

  const input = (name, placeholder) => h("input", { name, placeholder });
  const summary = h("summary", "Filters and limits");
  const form = h(
    "form.question",
    { autocomplete: "off" },
    h(
      "div.prompt",
      h("input", {
        name: "query",
        required: true,
        pattern: ".*\\S.*",
        "aria-label": "Question",
        "aria-keyshortcuts": "/",
        placeholder: "Ask this owner's memory",
      }),
      budget,
      h("button.primary", "Ask"),
    ),
    h(
      "details",
      summary,
      h(
        "div.fields",
        field("Tags", input("tags", "comma-separated")),
        field("Pages must have", select({ name: "tags_match" }, TAG_MATCHES)),
        field("Conversation", input("conversation_id", "any")),
        field("Max tokens", input("max_tokens", "the server's default")),
        field("From (UTC)", input("after", "2025-03-01")),
        field("Before (UTC)", input("before", "2025-04-01")),
        field("Today is", input("now", "for “last week”")),
        field("Recent context", input("recent_context", "for the agent")),
      ),
    ),
  );
  // A filter that is folded away must not be overlooked.
  form.oninput = () => {
    const { query, budget, ...others } = values(form);
    const set = Object.values(others).filter(Boolean).length;
    fill(summary, "Filters and limits ", set && h("span.tag", `${set} set`));
  };
  return form;
}

function select(attributes, options) {
  const option = ([value, text]) => h("option", { value }, text);
  return h("select", attributes, Object.entries(options).map(option));
}
