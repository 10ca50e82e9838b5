// Changing a page. Only what was changed is sent.

import { patch } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { sendable } from "../lib/fields.js";
import { field, values } from "../lib/form.js";
import { json } from "../lib/format.js";
import { notify } from "../lib/notice.js";
import { textClass } from "../lib/text.js";

// What a field becomes when it is emptied, if not the empty text.
const EMPTIED = { tags: [], metadata: {}, in_profile: null };

/** Resolves to the page as it is now, or to undefined if nothing was changed. */
export async function editPage(page) {
  const { owner_id, page_id, metadata } = page;
  const words =
    page.kind === "note"
      ? [
          field("title", page.title),
          field("text", page.text, { class: textClass(page).replace(".", " ") }),
        ]
      : [
          field("user_message", page.user_message),
          field("assistant_message", page.assistant_message),
        ];
  const fields = h(
    "div.stack",
    words,
    h(
      "div.fields",
      field("tags", page.tags.join(", ")),
      field("in_profile", page.in_profile?.toString()),
    ),
    field("metadata", Object.keys(metadata).length ? json(metadata) : "", {
      rows: 3,
      class: "code",
    }),
  );
  const before = values(fields);

  async function submit() {
    const now = values(fields);
    const names = Object.keys({ ...before, ...now }).filter((name) => before[name] !== now[name]);
    if (!names.length) return;
    const typed = sendable(now);
    const value = (name) => (name in typed ? typed[name] : name in EMPTIED ? EMPTIED[name] : "");
    return patch(`pages/${page_id}`, {
      owner_id,
      ...Object.fromEntries(names.map((name) => [name, value(name)])),
    });
  }

  const edited = await formDialog({
    title: "Edit this page",
    body: [fields, h("small", "It keeps its id and date. The old words are gone for good.")],
    confirm: h("button.primary", "Save"),
    working: "Saving…",
    submit,
  });
  if (edited) notify("Saved the page.");
  return edited;
}
