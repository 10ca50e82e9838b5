// A stored page, whole.

import { forgetPage } from "../actions/forget.js";
import { whyButton } from "../ask/verdicts.js";
import { editPage } from "../edit/dialog.js";
import { writeButton } from "../lib/access.js";
import { fact, facts, h } from "../lib/dom.js";
import { FIELDS, ROLES } from "../lib/fields.js";
import { json } from "../lib/json.js";
import { complain } from "../lib/notice.js";
import { changed } from "../lib/route.js";
import { folded, textClass } from "../lib/text.js";
import { minute } from "../lib/time.js";
import { pageChoices } from "../profile/choices.js";
import { origin } from "./origin.js";
import { remember } from "./redraw.js";

const STATES = {
  done: ["Enriched", "Every kind of search can find it."],
  pending: ["Enrichment pending", "Keywords find it now. Its vectors or abstract are on the way."],
  failed: ["Enrichment failed", "Keywords still find it. GET /failures gives the cause."],
};

/** `answerTo` gives the question's result, if it is known. */
export function pageCard(page, { question, answerTo, open }) {
  const [state, meaning] = STATES[page.enrichment];
  const verdict = h("div.why", { "aria-live": "polite" });
  const choices = pageChoices(page);
  let isEditing;

  async function edit() {
    if (isEditing) return;
    isEditing = true;
    const edited = await editPage(page).catch(cannotEdit);
    isEditing = false;
    // A new title or heading also changes the other pages of a document.
    if (edited && edited.version !== page.version) changed();
  }

  function cannotEdit(error) {
    if (error.status !== 404) return complain(error);
    complain(new Error("This page has been forgotten or replaced."));
    changed();
  }

  const card = h(
    "article.card",
    h(
      "header",
      origin(page),
      h(
        "div.actions",
        h(`small.state.${page.enrichment}`, { title: meaning }, state),
        question.query && whyButton(question, answerTo, page, verdict),
        writeButton("button.quiet", edit, "Edit"),
        choices.button,
        writeButton("button.quiet.warn", () => forgetPage(page), "Forget"),
      ),
    ),
    h("h3", [page.title, ...page.section].filter(Boolean).join(" › ")),
    page.kind === "note"
      ? folded(page.text, textClass(page))
      : h("dl.turn", page.messages.map(said)),
    choices.list,
    verdict,
    h("details", { open }, h("summary", "Abstract and details"), details(page, meaning)),
  );
  return remember(card, page.page_id, [page, question, open]);
}

function said({ role, name, content, tool_calls: calls }) {
  const who = name ? h("b", { title: ROLES[role] }, name) : ROLES[role];
  return [
    fact(who, content && folded(content)),
    fact("Tools", calls.length && calls.map(toolCall)),
  ];
}

function toolCall({ tool_name, arguments: given, result }) {
  return folded(`${tool_name}(${json(given ?? "")}) → ${json(result)}`, "text.code");
}

function details({ abstract, metadata, ...page }, enrichment) {
  const entries = {
    Abstract: h("div.text", abstract.summary),
    Headers: abstract.headers.join(", "),
    Source: abstract.model
      ? `Written by ${abstract.model}`
      : "Extracted from the text, with no LLM",
    Enrichment: enrichment,
    "In profile": page.in_profile != null && FIELDS.in_profile.options[page.in_profile],
    Metadata: Object.keys(metadata).length && folded(json(metadata), "text.code"),
    Turn: page.turn_number?.toString(),
    Stored: minute(page.stored_at),
    "Page id": h("code", page.page_id),
  };
  return h("dl.turn", facts(entries));
}
