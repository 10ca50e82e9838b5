// The keys that were made at run time: their list, a new one, and revoking one.

import { mayManageKeys } from "./lib/access.js";
import { missing, post, remove } from "./lib/api.js";
import { formDialog } from "./lib/dialog.js";
import { facts, h } from "./lib/dom.js";
import { sendable } from "./lib/fields.js";
import { field, values } from "./lib/form.js";
import { writeList } from "./lib/list.js";
import { listing } from "./lib/listing.js";
import { complain, notify } from "./lib/notice.js";
import { changed } from "./lib/route.js";
import { minute } from "./lib/time.js";

export async function keysScreen() {
  if (!mayManageKeys()) {
    return [
      h("h1", "Keys"),
      h("p.empty", "Only one of the server's GAM_API_KEYS may manage keys."),
    ];
  }
  const about = h("p.about", "Each is limited to the owners that it names.");
  const actions = h("div.actions", h("button.primary", { onclick: create }, "Make a key"));
  return [
    h("header.owner", h("div", h("h1", "Keys"), about), actions),
    h("div.keys", await listing("keys", { limit: 100 }, card, "No key has been made yet.")),
  ];
}

function card(key) {
  const { expires_at: expiry, last_used_at: used } = key;
  const button = h("button.quiet.warn", { onclick: () => revoke(key) }, "Revoke");
  const told = facts({
    Reads: writeList(key.read),
    "Reads and writes": writeList(key.write),
    Made: minute(key.created_at),
    [Date.parse(expiry) <= Date.now() ? "Expired" : "Expires"]: expiry && minute(expiry),
    "Last used": used ? minute(used) : "never",
    Id: key.key_id,
  });
  const heading = h("header.heading", h("h2", key.name), h("div.actions", button));
  return h("article.card", { "aria-label": key.name }, heading, h("dl", told));
}

async function create() {
  const made = await formDialog({
    title: "Make a key",
    body: [
      field("name", null, { required: true }),
      field("write"),
      field("read"),
      field("expires_at"),
    ],
    confirm: h("button.primary", "Make it"),
    submit(form) {
      const key = sendable(values(form));
      if (!key.write?.length && !key.read?.length)
        throw new Error("Name an owner that the key may use, or type * for every owner.");
      return post("keys", key);
    },
  });
  if (!made) return;
  changed();
  await showOnce(made);
}

function showOnce({ name, key }) {
  const box = h("input", { readonly: true, value: key, onfocus: () => box.select() });
  // A page that is served without TLS has no clipboard.
  const copy = () => navigator.clipboard.writeText(key).then(() => notify("Copied."), complain);
  return formDialog({
    title: `The key for ${name}`,
    body: [
      h("p", "Keep it now. GAM stores only its hash, and cannot show it again."),
      h("label.field", h("span", "Key"), box),
      navigator.clipboard && h("button", { type: "button", onclick: copy }, "Copy"),
    ],
    confirm: h("button.primary", "Done"),
    refuse: null,
    urgent: true,
    submit() {},
  });
}

async function revoke({ key_id: id, name }) {
  const revoked = await formDialog({
    title: `Revoke ${name}?`,
    body: h("p", "Whatever uses this key is refused within 5 seconds. No memory is deleted."),
    confirm: h("button.danger", "Revoke"),
    async submit() {
      await remove(`keys/${id}`).catch(missing);
      return true;
    },
  });
  if (!revoked) return;
  notify("Revoked the key.");
  changed();
}
