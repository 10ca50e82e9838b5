// What an agent is told of the owner before any question. Each line is a quotation from a page.

import { contextPanel } from "./ask/context.js";
import { writeButton } from "./lib/access.js";
import { get, patch } from "./lib/api.js";
import { fill, h, load } from "./lib/dom.js";
import { count } from "./lib/format.js";
import { complain, notify } from "./lib/notice.js";
import { changedInPlace, pagesHref } from "./lib/route.js";
import { day } from "./lib/time.js";

export function profileView(owner) {
  const element = h("div.research");
  // The pages that were removed just now, each with its statements, so that it can be undone.
  const removed = new Map();
  let touched;

  async function build() {
    const profile = await get("profile", { owner_id: owner });
    const { statements } = profile;
    const context = contextPanel();
    context.show(profile);
    const heading = h(
      "header.heading",
      h("h2", "Profile"),
      h("small", count(statements.length, "statement")),
      h("div.actions", context.copyButton),
    );
    const empty =
      "Nothing yet. What the owner says of themselves, and their lasting instructions, appear here.";
    const list = statements.length
      ? h(
          "ol",
          statements.map((one) => line(one, statements)),
        )
      : h("p.empty", empty);
    const undoable = [...removed].map(([page, lines]) => removal(page, lines));
    return [
      h("section", { "aria-label": "Profile" }, heading, undoable, list),
      h("div.side", context.element),
    ];
  }

  function line({ text, page_id: page, said_at, speaker, pinned }, all) {
    const link = {
      href: pagesHref(owner, { page }),
      title: "Open the page that says so",
      "data-page": page,
    };
    const remove = () =>
      choose(
        page,
        false,
        "Removed from the profile. The page is kept.",
        all.filter((one) => one.page_id === page),
      );
    const pin = () =>
      choose(page, pinned ? null : true, pinned ? "Unpinned." : "Pinned its page to the profile.");
    return h(
      "li.card.statement",
      { "data-of": page },
      speaker && h("b", speaker),
      h("q.text", text),
      pinned && h("span.tag", "pinned"),
      h(
        "div.actions",
        writeButton("button.quiet", pin, pinned ? "Unpin" : "Pin"),
        writeButton("button.quiet.warn", remove, "Remove"),
      ),
      h("a", link, day(said_at)),
    );
  }

  function removal(page, lines) {
    const undo = () => choose(page, lines[0].pinned || null, "It is back in the profile.");
    const quoted = h("s.text", lines.map((one) => one.text).join("\n"));
    return h(
      "div.card.statement.gone",
      { "data-of": page },
      quoted,
      writeButton("button.link", undo, "Undo"),
    );
  }

  async function choose(page, in_profile, told, lines) {
    try {
      await patch(`pages/${page}`, { owner_id: owner, in_profile, wait: true });
    } catch (error) {
      return complain(error);
    }
    if (lines) removed.set(page, lines);
    else removed.delete(page);
    touched = page;
    notify(told);
    changedInPlace();
  }

  async function show() {
    if (!touched) removed.clear();
    await load(element, build);
    element.querySelector(`[data-of="${touched}"] button`)?.focus();
    touched = undefined;
  }

  return { element, show, clear: (inPlace) => inPlace || fill(element) };
}
