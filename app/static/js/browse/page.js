// A stored page, whole.

import { forgetPage } from "../actions/forget.js";
import { whyButton } from "../ask/verdicts.js";
import { facts, h } from "../lib/dom.js";
import { json, minute } from "../lib/format.js";
import { folded } from "../lib/text.js";
import { origin } from "./origin.js";

const STATES = {
  done: ["Enriched", "Every kind of search can find it."],
  pending: ["Enrichment pending", "Keywords find it now. Its vectors or abstract are on the way."],
  failed: ["Enrichment failed", "Keywords still find it. GET /failures gives the cause."],
};

/** `asked` is the last research, if there was one. */
export function pageCard(page, asked, open = false) {
  const [state, meaning] = STATES[page.enrichment];
  const verdict = h("div", { "aria-live": "polite" });
  const said = {
    User: page.user_message && folded(page.user_message),
    Assistant: page.assistant_message && folded(page.assistant_message),
    Tools: page.tool_calls.length && page.tool_calls.map(toolCall),
  };
  return h(
    "article.card",
    h(
      "header",
      origin(page.owner_id, page),
      h(
        "div.actions",
        h(`small.state.${page.enrichment}`, { title: meaning }, state),
        asked && whyButton(asked, page, verdict),
        h("button.quiet.warn", { onclick: () => forgetPage(page) }, "Forget"),
      ),
    ),
    h("dl.turn", facts(said)),
    verdict,
    h("details", { open }, h("summary", "Abstract and details"), details(page, meaning)),
  );
}

function toolCall({ tool_name, arguments: given, result }) {
  return h("div.code", folded(`${tool_name}(${json(given ?? "")}) → ${json(result)}`));
}

function details({ abstract, metadata, ...page }, enrichment) {
  const entries = {
    Abstract: h("div.text", abstract.summary),
    Headers: abstract.headers.join(", "),
    Source: abstract.model ? `Written by ${abstract.model}` : "Extracted from the text, with no LLM",
    Enrichment: enrichment,
    Metadata: Object.keys(metadata).length && h("div.code", folded(json(metadata))),
    Turn: page.turn_number?.toString(),
    Document: page.document_id,
    Stored: minute(page.stored_at),
    "Page id": h("code", page.page_id),
  };
  return h("dl.turn", facts(entries));
}
