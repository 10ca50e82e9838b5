// The view for asking: a question, and its research as it streams in.

import { events, refusal } from "../lib/api.js";
import { failure, fill, h } from "../lib/dom.js";
import { sendable } from "../lib/fields.js";
import { count, duration } from "../lib/format.js";
import { outage } from "../lib/outage.js";
import { go, href, route } from "../lib/route.js";
import { contextPanel } from "./context.js";
import { questionForm, researchRequest } from "./form.js";
import { partRead } from "./read.js";
import { results } from "./results.js";
import { stepsPanel } from "./steps.js";

export function askView(owner, health) {
  const context = contextPanel();
  const form = questionForm(health, askAnew, context.copyButton);
  const output = h("div.research");
  let running, shown, result;

  function askAnew(question) {
    clear();
    go(href({ ...route(), question }));
  }

  function clear() {
    running?.abort();
    shown = result = undefined;
    context.show({});
    fill(output, h("p.empty", "Ask what an agent would, and see what it would get, and why."));
  }

  async function show({ question }) {
    if (shown === href({ question })) return;
    clear();
    shown = href({ question });
    form.show(question);
    if (question.query) return ask(question);
    try {
      sendable(question);
    } catch (error) {
      fill(output, failure(error));
    }
  }

  async function ask(question) {
    const { signal } = (running = new AbortController());
    const status = h("small", { role: "status" }, "Searching…");
    const found = h("div");
    const steps = stepsPanel();
    const heading = h("header.heading", h("h2", "Results"), status);
    const side = h("div.side", steps.element, context.element);
    fill(output, h("section.results", { "aria-label": "Results" }, heading, found), side);
    try {
      result = await research(researchRequest(owner, question), steps.add, signal);
      fill(status, totals(result));
      fill(found, partRead(question.query, result.trace), results(owner, question, result));
      context.show(result);
    } catch (error) {
      fill(status);
      fill(found, failure(error));
      error.over?.then(() => signal.aborted || ask(question));
    }
    steps.finish();
  }

  clear();
  return {
    element: h("div", form.element, output),
    show,
    clear,
    answerTo: (question) => (shown === href({ question }) ? result : undefined),
    focus: form.focus,
  };
}

async function research(request, onStep, signal) {
  for await (const [name, data] of events("research/stream", { ...request, trace: true }, signal)) {
    signal.throwIfAborted();
    if (name === "step") onStep(data);
    if (name === "result") return data;
    if (name === "error") throw refusal(data);
  }
  throw outage("The answer broke off.");
}

function totals({ page_count, total_tokens, duration_ms, iterations }) {
  const parts = [count(page_count, "page"), count(total_tokens, "token"), duration(duration_ms)];
  if (iterations > 1) parts.push(count(iterations, "round"));
  return parts.join(" · ");
}
