// Changing a page, as it is now. Only what was changed is sent.

import { getExactly, patch } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { json } from "../lib/json.js";
import { notify } from "../lib/notice.js";
import { pageForm } from "./form.js";

const CONFLICT =
  "Nothing was saved: this page was changed elsewhere. The form now shows that version, with your changes. Check it, and choose Save again.";

/** Resolves to the latest version of the page that was seen. Throws if it cannot be read. */
export async function editPage({ owner_id, page_id }) {
  const path = `pages/${page_id}`;
  let page = await getExactly(path, { owner_id });
  let form = pageForm(page);
  const fields = h("div", form.element);
  const unplaced = h("div.stack");
  // Or the focus would start on "Delete message", which a typed space presses.
  fields.querySelector("textarea").autofocus = true;

  async function submit() {
    const changes = form.changes();
    if (!Object.keys(changes).length) return;
    try {
      return await patch(path, { owner_id, version: page.version, ...changes });
    } catch (error) {
      if (error.status !== 409) throw error;
    }
    page = await getExactly(path, { owner_id });
    // An earlier try may have been saved, and its answer lost.
    if (Object.keys(changes).every((name) => json(changes[name]) === json(page[name]))) return page;
    const older = form;
    form = pageForm(page);
    unplaced.append(...form.takeOver(older).map(leftOver));
    fill(fields, form.element);
    throw new Error(CONFLICT);
  }

  const saved = await formDialog({
    title: "Edit this page",
    body: [
      fields,
      unplaced,
      h("small", "It keeps its id and date. The old words are gone for good."),
    ],
    confirm: h("button.primary", "Save"),
    working: "Saving…",
    submit,
  });
  if (saved) notify("Saved the page.");
  return saved ?? page;
}

function leftOver({ label, text }) {
  const told = `You typed this under “${label}”, in a message that is gone or was changed. It will not be saved.`;
  return h("div.clash", h("small", told), h("div.text", text()));
}
