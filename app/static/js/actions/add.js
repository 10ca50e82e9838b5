// Adding a turn by hand.

import { post } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { field, h, values } from "../lib/dom.js";
import { notify } from "../lib/notice.js";
import { changed, pagesHref } from "../lib/route.js";

export async function addTurn(owner = "me", conversation = "") {
  const stored = await formDialog({
    title: "Add a turn",
    body: [
      field("User said", h("textarea", { name: "user_message", rows: 3 })),
      field("Assistant said", h("textarea", { name: "assistant_message", rows: 3 })),
      h(
        "div.fields",
        field("Owner", h("input", { name: "owner_id", value: owner, required: true })),
        field("Conversation", h("input", { name: "conversation_id", value: conversation })),
        field("Tags", h("input", { name: "tags", placeholder: "comma-separated" })),
        field("When (UTC), if not now", h("input", { name: "timestamp", placeholder: "2025-03-10 14:30" })),
      ),
    ],
    action: "Store",
    async submit(form) {
      const turn = values(form);
      return { ...turn, ...(await post("memorize", turn)) };
    },
  });
  if (!stored) return;
  notify("Stored 1 page.");
  changed(pagesHref(stored.owner_id, { conversation: stored.conversation_id, page: stored.page_id }));
}
