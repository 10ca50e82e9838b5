// The exact text that a model would get.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { notify } from "../lib/notice.js";

/** Its button stands apart, by the question, where the keyboard reaches it before the results. */
export function contextPanel() {
  const text = h("pre.context", { tabindex: 0 });
  const size = h("small");
  const heading = h("header.heading", h("h2", "Context"), size);
  const element = h("section", { "aria-label": "Context" }, heading, text);
  const copyButton = h("button", { type: "button", onclick: copy }, "Copy context");

  async function copy() {
    try {
      await navigator.clipboard.writeText(text.textContent);
      notify("Copied the context.");
    } catch {
      // Browsers give no clipboard to a page served by plain HTTP from another machine.
      getSelection().selectAllChildren(text);
      notify("The context is selected. Press Ctrl+C or ⌘C to copy it.");
    }
  }

  function show({ formatted_context: context, total_tokens = 0 }) {
    fill(text, context);
    fill(size, count(total_tokens, "token"));
    element.hidden = copyButton.disabled = !context;
  }

  return { element, copyButton, show };
}
