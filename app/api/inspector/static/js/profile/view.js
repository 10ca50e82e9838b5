// What an agent is told of the owner before any question, and what is kept from it.

import { contextPanel } from "../ask/context.js";
import { get, patch } from "../lib/api.js";
import { fill, h, load } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { complain, notify } from "../lib/notice.js";
import { changed } from "../lib/route.js";
import { lineCard, removedCard } from "./line.js";
import { restore, withheldSection } from "./withheld.js";

const EMPTY =
  "Nothing yet. What the owner says of themselves, and their lasting instructions, appear here.";

export function profileView(owner) {
  const element = h("div.research");
  // The lines that were removed just now, by id. Each keeps its place, where it can be undone.
  const removed = new Map();
  // Selectors for what gets the focus after a change made here. The first that exists does.
  let landing;

  async function build() {
    const [profile, { withheld }] = await Promise.all([
      get("profile", { owner_id: owner }),
      get("profile/withheld", { owner_id: owner }),
    ]);
    const context = contextPanel();
    context.show(profile);
    const onRestore = (request) => change(() => restore(owner, request), ".withheld h2");
    return [
      h("div.side", lines(profile, context), withheldSection(owner, withheld, onRestore)),
      h("div.side", context.element),
    ];
  }

  function lines({ statements, omitted }, { copyButton }) {
    for (const line of statements) removed.delete(line.statement_id);
    const cards = statements.map((line) => lineCard(owner, line, choose));
    for (const { line, at } of [...removed.values()].sort((a, b) => a.at - b.at)) {
      cards.splice(at, 0, removedCard(line, choose));
    }
    const heading = h(
      "header.heading",
      h("h2", { tabindex: -1 }, "Profile"),
      h("small", count(statements.length, "line")),
      h("div.actions", copyButton),
    );
    return h(
      "section",
      { "aria-label": "Profile" },
      heading,
      omitted &&
        h("p.caution", `${count(omitted, "more line")} did not fit. Pinned lines go first.`),
      cards.length ? h("ol", cards) : h("p.empty", EMPTY),
    );
  }

  function choose(line, in_profile, told) {
    const id = line.statement_id;
    const at = [...element.querySelectorAll("[data-line]")].findIndex((x) => x.dataset.line === id);

    async function send() {
      await patch(`profile/${id}`, { owner_id: owner, in_profile });
      if (in_profile === false) removed.set(id, { line, at });
      else removed.delete(id);
      notify(told);
    }

    return change(send, `[data-line="${id}"]`, "h2");
  }

  /** The focus never lands on a button, which a second Enter would press. */
  async function change(send, ...selectors) {
    try {
      await send();
    } catch (error) {
      complain(error);
      // What the server no longer has must leave the screen too.
      if (error.status !== 404) return;
    }
    landing = selectors;
    changed();
  }

  async function show() {
    const selectors = landing ?? [];
    if (!landing) removed.clear();
    landing = undefined;
    await load(element, build);
    const targets = selectors.map((selector) => element.querySelector(selector));
    targets.find(Boolean)?.focus();
  }

  function clear(isOnScreen) {
    if (isOnScreen) return;
    landing = undefined;
    fill(element);
  }

  return { element, show, clear };
}
