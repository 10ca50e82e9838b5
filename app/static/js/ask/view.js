// The view for asking: a question, and its research as it streams in.

import { events } from "../lib/api.js";
import { failure, fill, h, values } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { contextPanel } from "./context.js";
import { questionForm } from "./form.js";
import { results } from "./results.js";
import { stepsPanel } from "./steps.js";

export function askView(owner, health) {
  const form = questionForm(health);
  const output = h("div.research");
  let running, asked;

  function clear() {
    running?.abort();
    asked = undefined;
    fill(output, h("p.empty", "Ask what an agent would, and see what it would get, and why."));
  }

  async function ask(question) {
    clear();
    const { signal } = (running = new AbortController());
    const status = h("small", { role: "status" }, "Searching…");
    const found = h("div");
    const steps = stepsPanel();
    const side = h("div.side", steps.element);
    const heading = h("header.heading", h("h2", "Results"), status);
    fill(output, h("section.results", { "aria-label": "Results" }, heading, found), side);
    try {
      const result = await research(question, steps.add, signal);
      asked = { question, result };
      fill(status, totals(result));
      fill(found, results(asked));
      if (result.formatted_context) side.append(contextPanel(result));
    } catch (error) {
      fill(status);
      fill(found, failure(error));
    }
    steps.finish();
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    ask({ owner_id: owner, ...values(form) });
  };
  clear();
  return {
    element: h("div", form, output),
    clear,
    lastAsked: () => asked,
    focus: () => form.elements.query.focus(),
  };
}

async function research(question, onStep, signal) {
  for await (const [name, data] of events("research/stream", { ...question, trace: true }, signal)) {
    if (name === "step") onStep(data);
    if (name === "result") return data;
    if (name === "error") throw new Error(data.detail);
  }
  throw new Error("The answer broke off. Ask again.");
}

function totals({ page_count, total_tokens, duration_ms, iterations }) {
  const parts = [count(page_count, "page"), count(total_tokens, "token"), duration(duration_ms)];
  if (iterations > 1) parts.push(count(iterations, "round"));
  return parts.join(" · ");
}
