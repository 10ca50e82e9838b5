// One owner's screen: the heading, the timeline, and the views under them.

import { addFile, addNote, addTurn } from "./actions/add.js";
import { exportOwner } from "./actions/export.js";
import { forgetOwner } from "./actions/forget.js";
import { askView } from "./ask/view.js";
import { timeline } from "./browse/timeline.js";
import { pagesView } from "./browse/view.js";
import { writeButton } from "./lib/access.js";
import { get, missing } from "./lib/api.js";
import { h, load, markCurrent } from "./lib/dom.js";
import { count, ownerName } from "./lib/format.js";
import { changed, go, href, route } from "./lib/route.js";
import { days } from "./lib/time.js";
import { profileView } from "./profile/view.js";

export function ownerScreen(owner, health) {
  const about = h("div.about");
  const chart = timeline(owner);
  const ask = askView(owner, health);
  // Each has an `element`, `show(place)`, and `clear(isOnScreen)`, after which it loads again when
  // shown. One that is on screen keeps what it shows until then, so that the user's place is kept.
  const views = { ask, pages: pagesView(owner, ask.answerTo), profile: profileView(owner) };
  const links = { ask: h("a", "Ask"), pages: h("a", "Pages"), profile: h("a", "Profile") };
  const tabs = h("nav.tabs", { "aria-label": "Views" }, Object.values(links));
  const nameOf = (place) => (Object.hasOwn(views, place.view) ? place.view : "ask");
  let current;

  async function show(place) {
    const name = nameOf(place);
    current = views[name];
    for (const [view, link] of Object.entries(links)) {
      link.href = href({ ...place, page: null, view: view === "ask" ? null : view });
      views[view].element.hidden = view !== name;
    }
    markCurrent(tabs, (link) => link === links[name]);
    await Promise.all([current.show(place), chart.show({ ...place, view: name })]);
  }

  function forgetWhatItShows({ onlyProfile }) {
    load(about, () => summary(owner));
    chart.clear();
    // Asking again would lose the place among the results, and may call an LLM.
    const stale = Object.values(views).filter((view) => !(onlyProfile && view === current));
    const stays = current === views[nameOf(route())];
    for (const view of stale) view.clear(stays && view === current);
  }

  function focusQuestion() {
    go(links.ask.hash);
    ask.focus();
  }

  load(about, () => summary(owner));
  const heading = h("header.owner", h("div", h("h1", ownerName(owner)), about), actions(owner));
  const panels = Object.values(views).map((view) => view.element);
  const element = h("div", heading, chart.element, tabs, panels);
  return { owner, element, show, forgetWhatItShows, focusQuestion, close: ask.clear };
}

async function summary(owner) {
  const found = await get("owner", { owner_id: owner }).catch(missing);
  if (!found?.page_count) return h("p", "No pages. Add a turn or a note to begin.");
  const span = days(found.first_created_at, found.last_created_at);
  return [
    h("p", `${count(found.page_count, "page")} · ${span}`),
    found.mission && h("p.clip", { title: found.mission }, `Mission: ${found.mission}`),
  ];
}

function actions(owner) {
  return h(
    "div.actions",
    h("button", { onclick: () => changed() }, "Refresh"),
    writeButton("button", () => addTurn(owner, route().filters.conversation_id), "Add a turn"),
    writeButton("button", () => addNote(owner), "Add a note"),
    writeButton("button", () => addFile(owner), "Add a file"),
    h("button", { onclick: () => exportOwner(owner) }, "Export"),
    writeButton("button.warn", () => forgetOwner(owner), "Forget owner"),
  );
}
