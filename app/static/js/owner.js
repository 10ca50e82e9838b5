// One owner's screen: the heading, the timeline, and the two views under them.

import { addTurn } from "./actions/add.js";
import { exportOwner } from "./actions/export.js";
import { forgetOwner } from "./actions/forget.js";
import { askView } from "./ask/view.js";
import { timeline } from "./browse/timeline.js";
import { pagesView } from "./browse/view.js";
import { get } from "./lib/api.js";
import { h, load, markCurrent } from "./lib/dom.js";
import { count, days } from "./lib/format.js";
import { changed, href, route } from "./lib/route.js";

export function ownerScreen(owner, health) {
  const about = h("div.about");
  const chart = h("section.timeline", { "aria-label": "Timeline" });
  const ask = askView(owner, health);
  const pages = pagesView(owner, ask.lastAsked);
  const [askTab, pagesTab] = [h("a", "Ask"), h("a", "Pages")];
  const tabs = h("nav.tabs", { "aria-label": "Views" }, askTab, pagesTab);
  let shownRange;

  async function show(place) {
    const browsing = place.view === "pages";
    const range = { after: place.after, before: place.before };
    askTab.href = href({ ...place, view: null });
    pagesTab.href = href({ ...place, view: "pages" });
    markCurrent(tabs, (tab) => tab === (browsing ? pagesTab : askTab));
    ask.element.hidden = browsing;
    pages.element.hidden = !browsing;
    const loading = [browsing && pages.show(place)];
    if (shownRange !== href(range)) {
      shownRange = href(range);
      loading.push(load(about, () => summary(owner)), load(chart, () => timeline(owner, range)));
    }
    await Promise.all(loading);
  }

  function forgetWhatItShows() {
    shownRange = undefined;
    ask.clear();
    pages.clear();
  }

  function focusQuestion() {
    history.pushState(null, "", askTab.href);
    show(route());
    ask.focus();
  }

  const heading = h("header.owner", h("div", h("h1", owner), about), actions(owner));
  const element = h("div", heading, chart, tabs, ask.element, pages.element);
  return { owner, element, show, forgetWhatItShows, focusQuestion };
}

async function summary(owner) {
  const found = await get("owner", { owner_id: owner }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!found?.page_count) return h("p", "No pages. Add a turn to begin.");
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
    h("button", { onclick: () => addTurn(owner, route().conversation) }, "Add a turn"),
    h("button", { onclick: () => exportOwner(owner) }, "Export"),
    h("button.warn", { onclick: () => forgetOwner(owner) }, "Forget owner"),
  );
}
