// The exact text that a model would get.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { notify } from "../lib/notice.js";

export function contextPanel({ formatted_context: context, total_tokens }) {
  const text = h("pre.context", { tabindex: 0 }, context);

  async function copy() {
    try {
      await navigator.clipboard.writeText(context);
      notify("Copied the context.");
    } catch {
      // Browsers give no clipboard to a page served by plain HTTP from another machine.
      getSelection().selectAllChildren(text);
      notify("The context is selected. Press Ctrl+C or ⌘C to copy it.");
    }
  }

  return h(
    "section",
    { "aria-label": "Context" },
    h(
      "header.heading",
      h("h2", "Context"),
      h("small", count(total_tokens, "token")),
      h("button", { onclick: copy }, "Copy"),
    ),
    text,
  );
}
