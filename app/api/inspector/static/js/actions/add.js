// Adding a turn, a note or a file by hand.

import { maySee } from "../lib/access.js";
import { post, upload } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { sendable } from "../lib/fields.js";
import { field, values } from "../lib/form.js";
import { alike, count } from "../lib/format.js";
import { notify } from "../lib/notice.js";
import { changed, pagesHref } from "../lib/route.js";
import { ownersHolding } from "../owners.js";
import { mayReplace } from "./replace.js";

export function addTurn(owner, conversation) {
  const said = [field("user_message"), field("assistant_message")];
  const memorize = memorizing();

  function send(page) {
    if (!page.user_message && !page.assistant_message)
      throw new Error("Type what the user said, what the assistant said, or both.");
    return memorize(page);
  }

  return add("Add a turn", owner, said, field("conversation_id", conversation), send);
}

export function addNote(owner) {
  const written = [field("title"), field("text", "", { required: true })];
  const document = field("document_id", "", { placeholder: "replaces one of that name" });
  return add("Add a note", owner, written, document, memorizing());
}

export function addFile(owner) {
  const chooser = h("input", { type: "file", required: true });
  const hint = h("small", "PDF, Word, PowerPoint, Excel, HTML, CSV or text.");
  const chosen = [h("label.field", h("span", "File"), chooser), hint];
  const named = (name) => field(name, "", { placeholder: "the file's name" });
  const further = [named("document_id"), field("encoding")];

  async function send(page) {
    const [picked] = chooser.files;
    // A file that has changed since it was picked would fail as if the server were away.
    const bytes = await picked.arrayBuffer().catch(() => {
      throw new Error("File: it has changed or gone. Choose it again.");
    });
    const document_id = page.document_id ?? picked.name;
    await confirmReplacing(page.owner_id, document_id);
    const file = new File([bytes], picked.name);
    return { document_id, ...(await upload("documents", { ...page, document_id, file })) };
  }

  return add("Add a file", owner, [chosen, named("title")], further, send);
}

function memorizing() {
  // A try whose answer is lost may have been stored, and the same key keeps it from doubling.
  let key = newKey();

  return async (page) => {
    if (page.document_id) await confirmReplacing(page.owner_id, page.document_id);
    try {
      const answer = await post("memorize", { ...page, idempotency_key: key });
      if (!answer.page_id) throw new Error("Nothing was stored: this turn was forgotten before.");
      return answer;
    } catch (error) {
      if (error.status !== 409) throw error;
      key = newKey();
      throw new Error(
        "An earlier try was stored, without your changes. Choose Store again to add this too.",
      );
    }
  };
}

async function confirmReplacing(owner, document) {
  if (!(await mayReplace(owner, document)))
    throw new Error("Nothing was stored. To keep both, give the document another name.");
}

async function add(title, owner, content, grouping, send) {
  const whose = field("owner_id", owner, { required: true });
  let accepted = owner;

  async function submit(form) {
    const page = sendable(values(form));
    if (!maySee(page.owner_id)) throw new Error("Owner: this key is limited to other owners.");
    const doubt = page.owner_id !== accepted && (await twinWarning(page.owner_id));
    accepted = page.owner_id;
    if (doubt) throw new Error(`${doubt} Correct it, or choose Store again to keep it.`);
    return { ...page, ...(await send(page)) };
  }

  const stored = await formDialog({
    title,
    body: [content, h("div.fields", whose, grouping, field("tags"), field("timestamp"))],
    confirm: h("button.primary", "Store"),
    working: "Storing…",
    submit,
  });
  if (!stored) return;
  const { owner_id, conversation_id, document_id, page_id, page_ids, degraded } = stored;
  notify([`Stored ${count(page_ids.length, "page")}.`, ...degraded].join(" Note: "));
  changed(
    pagesHref(owner_id, { conversation_id, document_id, page: page_ids.length === 1 && page_id }),
  );
}

/** Names are compared exactly, so a slip makes a new owner. */
async function twinWarning(name) {
  const names = await ownersHolding(name);
  if (names.includes(name)) return;
  const twin = names.find((other) => alike(other, name));
  if (twin) return `Owner: “${name}” would be a new owner, apart from “${twin}”.`;
  if (name !== name.trim()) return `Owner: “${name}” begins or ends with a space.`;
}

// `randomUUID` is missing from a page served by plain HTTP from another machine.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
