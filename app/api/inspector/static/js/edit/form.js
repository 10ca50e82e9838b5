// The fields for one version of a page.

import { h } from "../lib/dom.js";
import { FIELDS } from "../lib/fields.js";
import { json } from "../lib/json.js";
import { writeList } from "../lib/list.js";
import { textClass } from "../lib/text.js";
import { entry } from "./entry.js";
import { changesIn, messageFields } from "./message.js";

export function pageForm(page) {
  const isNote = page.kind === "note";
  const metadata = Object.keys(page.metadata).length ? json(page.metadata) : "";
  const own = {
    title: entry(FIELDS.title, page.title ?? ""),
    ...(isNote && {
      text: entry(FIELDS.text, page.text, { class: textClass(page).replace(".", " ") }),
    }),
    tags: entry(FIELDS.tags, writeList(page.tags)),
    in_profile: entry(FIELDS.in_profile, `${page.in_profile ?? ""}`),
    metadata: entry({ ...FIELDS.metadata, rows: 2 }, metadata, { class: "code" }),
  };
  const messages = isNote ? [] : turnFields(page.messages);
  own.title.element.hidden = !isNote && !page.title;
  const element = h(
    "div.stack",
    own.title.element,
    own.text?.element,
    messages.map((one) => one.element),
    h("div.fields", own.tags.element, own.in_profile.element),
    own.metadata.element,
  );

  /** For PATCH: only the fields that were changed. */
  function changes() {
    const isReworded = messages.some((one) => one.isChanged());
    return {
      ...changesIn(own),
      ...(isReworded && { messages: messages.flatMap((one) => one.values()) }),
    };
  }

  /** Take over the changes in a form for an older version. Gives the entries that have no place. */
  function takeOver(older) {
    const pairs = Object.entries(older.own).map(([name, one]) => [one, own[name]]);
    for (const was of older.messages) {
      const now = successor(was, older.messages, messages);
      // A message that has been changed since was not the one that the user chose to delete.
      if (was.isDeleted()) now?.setDeleted(now.stored === was.stored);
      else pairs.push(...was.entries.map((one, at) => [one, now?.entries[at]]));
    }
    const changed = pairs.filter(([was]) => was.isChanged());
    const fits = ([was, now]) => was.label === now?.label;
    for (const [was, now] of changed.filter(fits)) {
      now.takeOver(was);
      now.element.hidden = false;
    }
    return changed.filter((pair) => !fits(pair)).map(([was]) => was);
  }

  return { element, own, messages, changes, takeOver };
}

/** A party that said nothing gets a blank message. */
function turnFields(messages) {
  const blank = (role) =>
    messages.some((one) => one.role === role)
      ? []
      : [messageFields({ role, content: "", name: null, tool_calls: [], timestamp: null }, true)];
  return [...blank("user"), ...messages.map((one) => messageFields(one)), ...blank("assistant")];
}

/** Messages have no ids. One is known again by being the only one like it, or else by its place. */
function successor(message, before, now) {
  const alike = (list) => list.filter((one) => one.stored === message.stored);
  if (alike(before).length === 1 && alike(now).length === 1) return alike(now)[0];
  const isInPlace = (one, at) =>
    one.role === before[at].role &&
    (one.stored === before[at].stored || !before.some((old) => old.stored === one.stored));
  if (before.length === now.length && now.every(isInPlace)) return now[before.indexOf(message)];
}
