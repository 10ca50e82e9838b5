// The question, its budget and its filters.

import { filterPanel } from "../filters.js";
import { failure, fill, h } from "../lib/dom.js";
import { FILTERS, LIMITS, picked, sendable, without } from "../lib/fields.js";
import { control, setValue, values } from "../lib/form.js";
import { ZONE } from "../lib/time.js";

/** `onAsk` is given the question as the address holds it. `beside` follows the button. */
export function questionForm(health, onAsk, beside) {
  // As on the server, the agent is the default where there is an LLM.
  const usualBudget = health.llm ? "high" : "mid";
  const budget = control("budget", usualBudget, { "aria-label": "Budget" });
  const query = control("query", "", {
    rows: 1,
    "aria-label": "Question",
    "aria-keyshortcuts": "/",
    placeholder: "Ask this owner's memory",
    oninput: () => fill(problem),
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      submit();
    },
  });
  const prompt = h("div.prompt", query, budget, h("button.primary", "Ask"), beside);
  const problem = h("div");
  const names = [...FILTERS, ...LIMITS];
  const panel = filterPanel({
    title: "Filters and limits",
    names,
    tagsMatch: "any",
    apply: () => ask(without(shown, names)),
  });
  const element = h(
    "form.question",
    { autocomplete: "off", onsubmit: submit },
    prompt,
    problem,
    panel.element,
  );
  let shown = {};

  function submit(event) {
    event?.preventDefault();
    const asked = values(prompt);
    ask(asked);
    if (asked.query) return;
    fill(problem, failure(new Error("Type a question first.")));
    query.focus();
  }

  function ask(asked) {
    // With its zone, a link means the same days to whoever opens it.
    onAsk(asked.query ? { ...asked, timezone: ZONE, ...panel.read() } : panel.read());
  }

  function show(question) {
    fill(problem);
    // Words that are typed and not yet asked outlast a change of filters.
    if (question.query !== shown.query) setValue(query, question.query);
    if (question.budget !== shown.budget) setValue(budget, question.budget ?? usualBudget);
    panel.show(without(picked(question, names), question.timezone === ZONE ? ["timezone"] : []));
    shown = question;
  }

  return { element, show, focus: () => query.focus() };
}

/** The body for /research and for /research/explain. */
export function researchRequest(owner, question) {
  const { owner_ids: others, ...fields } = sendable(question);
  const whose = others?.length
    ? { owner_ids: [...new Set([owner, ...others])] }
    : { owner_id: owner };
  return { ...whose, timezone: ZONE, ...fields };
}
