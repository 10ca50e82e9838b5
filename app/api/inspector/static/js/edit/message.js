// The fields for one message of a turn.

import { fill, h } from "../lib/dom.js";
import { FIELDS, ROLES } from "../lib/fields.js";
import { json, parseExactly } from "../lib/json.js";
import { entry } from "./entry.js";

/** `isOffered` marks a blank message that the page lacks, which is left out unless it is filled. */
export function messageFields(message, isOffered = false) {
  const role = ROLES[message.role];
  const name = entry(FIELDS.speaker, message.name ?? "");
  const content = entry({ label: `${role} said`, rows: 2 }, message.content);
  const calls = message.tool_calls.map((call) => ({
    arguments: valueEntry(`Arguments of ${call.tool_name}`, call.arguments),
    result: valueEntry(`Result of ${call.tool_name}`, call.result),
  }));
  const entries = [name, content, ...calls.flatMap(Object.values)];
  const fields = h(
    "div.parts",
    entries.map((one) => one.element),
  );
  const toggle = h("button.quiet.warn", { type: "button", onclick: () => setDeleted(!isDeleted) });
  const element = h("fieldset.message", h("legend", role), !isOffered && toggle, fields);
  let isDeleted;

  function setDeleted(given) {
    fields.hidden = isDeleted = given;
    element.classList.toggle("gone", isDeleted);
    fill(toggle, isDeleted ? "Undo delete" : "Delete message");
  }

  /** The message as it should be stored, or none. */
  function values() {
    if (isDeleted || (isOffered && !content.text())) return [];
    const typed = (call, at) => ({ ...call, ...changesIn(calls[at]) });
    const tool_calls = message.tool_calls.map(typed);
    return [{ ...message, name: name.text() || null, content: content.text(), tool_calls }];
  }

  setDeleted(false);
  return {
    element,
    role,
    entries,
    stored: json(message),
    isDeleted: () => isDeleted,
    isChanged: () => isDeleted || entries.some((one) => one.isChanged()),
    setDeleted,
    values,
  };
}

/** Of entries by name, the values of those that were changed. */
export function changesIn(entries) {
  const changed = Object.entries(entries).filter(([, one]) => one.isChanged());
  return Object.fromEntries(changed.map(([name, one]) => [name, one.value()]));
}

/** Text is edited as text, and all else as JSON. */
function valueEntry(label, value) {
  const asJson = {
    hint: "JSON",
    read: (text) => parseExactly(text.trim() || "null"),
    unread: "is not JSON. Put text in double quotes.",
  };
  const kind = { label, rows: 1, ...(typeof value !== "string" && asJson) };
  return entry(kind, value === null ? "" : json(value), { class: "code" });
}
