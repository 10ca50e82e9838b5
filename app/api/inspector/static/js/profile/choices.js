// On a page's card: pinning words of it, and what was pinned or removed before.

import { writeButton } from "../lib/access.js";
import { get, patch, post } from "../lib/api.js";
import { formDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { control } from "../lib/form.js";
import { complain, notify } from "../lib/notice.js";
import { profileChanged } from "../lib/route.js";

// The most that POST /profile takes.
const MAX_CHARS = 1000;

/** A search result comes without its choices, so they show once the page has been read. */
export function pageChoices({ owner_id, page_id, profile_choices: known = {} }) {
  const list = h("ul.choices", { "aria-label": "Choices for the profile", onstale: refresh });
  const button = writeButton("button.quiet", () => pin().catch(complain), "Pin…");
  const pinWords = (text) => post("profile", { owner_id, page_id, text });

  async function read() {
    const page = await get(`pages/${page_id}`, { owner_id });
    draw(page.profile_choices);
    return page;
  }

  function refresh() {
    read().catch(complain);
  }

  function draw(choices) {
    const item = ([words, isPinned]) =>
      h(
        "li",
        h("span.tag", isPinned ? "pinned" : "removed"),
        h("q.text", words),
        writeButton("button.link", () => undo(words).catch(complain), "Undo"),
      );
    fill(list, Object.entries(choices).map(item));
  }

  async function pin() {
    const selected = selectedIn(button.closest("article"));
    if (!(await pinDialog(await read(), selected, pinWords))) return;
    notify("Pinned the words to the profile.");
    profileChanged();
    refresh();
  }

  async function undo(words) {
    // Not a button, which a second Enter would press.
    Object.assign(button.closest("article"), { tabIndex: -1 }).focus({ preventScroll: true });
    // A page does not give its lines' ids. Pinning does.
    const { statement_id: id } = await pinWords(words);
    try {
      await patch(`profile/${id}`, { owner_id, in_profile: null });
      notify("Undid the choice.");
    } finally {
      profileChanged();
      // The choice may also have stood on the pages that repeat the words.
      for (const one of document.querySelectorAll(".choices:not(:empty)")) {
        one.dispatchEvent(new Event("stale"));
      }
    }
  }

  draw(known);
  return { button, list };
}

function pinDialog({ messages }, selected, pinWords) {
  const said = messages.filter((one) => one.content.trim());
  const { content: first = "" } = said.find((one) => one.role === "user") ?? said[0] ?? {};
  const offered = selected || (first.length <= MAX_CHARS ? first : "");
  const words = control("text", offered, { rows: 3, required: true, autofocus: true });
  const onpointerup = () => (words.value = selectedIn(source) || words.value);
  const source = h(
    "blockquote.source",
    { tabindex: 0, "aria-label": "The page", onpointerup },
    said.map((one) => h("p.text", one.content)),
  );
  const told = "Select words above, or type them as they stand in one message.";
  return formDialog({
    title: "Pin words to the profile",
    body: [source, h("label.field", h("span", "Text"), words), h("small", told)],
    confirm: h("button.primary", "Pin"),
    working: "Pinning…",
    submit: () => pinWords(words.value),
  });
}

function selectedIn(element) {
  const selection = getSelection();
  return element.contains(selection.anchorNode) ? selection.toString().trim() : "";
}
