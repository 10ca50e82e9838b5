// Asking before a note takes the place of a document.

import { post } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { previewed } from "./preview.js";

/** Resolves to whether all that the document holds may go. It asks again if that grew meanwhile. */
export async function mayReplace(owner_id, document_id, agreed = new Set()) {
  const held = await post("forget", { owner_id, document_id, dry_run: true });
  if (held.page_ids.every((id) => agreed.has(id))) return true;
  const pages = count(held.matched, "page");
  const told = `The note takes the place of ${pages}. It cannot be undone.`;
  const agrees = await formDialog({
    title: "Replace this document?",
    body: [
      h("blockquote.text", document_id),
      agreed.size && h("p.caution", "It has changed since you were asked."),
      h("div.preview", previewed(held), h("p", told)),
    ],
    confirm: h("button.danger", `Replace ${pages}`),
    urgent: true,
    submit: () => true,
  });
  return agrees && mayReplace(owner_id, document_id, new Set(held.page_ids));
}
