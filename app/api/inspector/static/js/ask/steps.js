// The steps of a research as they arrive, each with its time and what it did.

import { h } from "../lib/dom.js";
import { count, duration, number } from "../lib/format.js";

export function stepsPanel() {
  const list = h("ol.steps", { "aria-live": "polite" });
  const working = h("small", "Working…");
  let elapsed = 0;

  function add(step) {
    const bar = h("i", { "--start": elapsed, "--length": step.duration_ms });
    elapsed += step.duration_ms;
    list.style.setProperty("--total", elapsed || 1);
    const time = h("span.time", duration(step.duration_ms));
    list.append(h("li", h("b", step.name), h("span.track", bar), time, notes(step)));
  }

  const heading = h("header.heading", h("h2", "Steps"), working);
  const element = h("section", { "aria-label": "Steps" }, heading, list);
  return { element, add, finish: () => working.remove() };
}

function notes({ detail, prompt_tokens, completion_tokens }) {
  // `read` is shown with the results.
  const { searches = [], read, ...others } = detail;
  const told = Object.entries(others)
    .filter(([, value]) => value?.length !== 0)
    .map(([name, value]) => `${name.replaceAll("_", " ")}: ${brief(value)}`);
  if (prompt_tokens) {
    told.push(`${count(prompt_tokens, "token")} in, ${number(completion_tokens)} out`);
  }
  const lines = [...searches.map(search), told.join(" · ")];
  return lines.filter(Boolean).map((line) => h("small", line));
}

function search({ by, query, first_day, last_day, page_ids }) {
  if (page_ids) return `read ${count(page_ids.length, "page")} by id`;
  const parts = [query && `“${query}” by ${by}`, first_day && `from ${first_day}`];
  return [...parts, last_day && `to ${last_day}`].filter(Boolean).join(" ");
}

/** A question about a whole year has a date for each of its days. */
function brief(value) {
  if (!Array.isArray(value)) return value;
  return (value.length > 20 ? [...value.slice(0, 10), "…", value.at(-1)] : value).join(", ");
}
