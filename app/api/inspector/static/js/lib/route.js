// What is on screen, kept in the address after the #, so that it can be reloaded and shared.
// A place is `{owner, view, page, filters, question}`. The filters are those of the list of pages,
// and the question has its own, so that a page which they exclude can still be looked up.

import { FILTERS, QUESTION, picked } from "./fields.js";

const ASK = "ask.";

export function route() {
  const given = [...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value);
  const { owner, view, page, ...others } = Object.fromEntries(given);
  const asked = given.filter(([name]) => name.startsWith(ASK));
  const question = Object.fromEntries(
    asked.map(([name, value]) => [name.slice(ASK.length), value]),
  );
  return {
    owner,
    view,
    page,
    filters: picked(others, FILTERS),
    question: picked(question, QUESTION),
  };
}

export function href({ owner, view, page, filters, question = {} }) {
  const asked = Object.entries(question).map(([name, value]) => [ASK + name, value]);
  const entries = [...Object.entries({ owner, view, page, ...filters }), ...asked];
  return `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
}

/**
 * A list of pages, or those whose ids `page` holds between commas.
 * The question is kept while the owner is.
 */
export function pagesHref(owner, { page, ...filters } = {}) {
  const here = route();
  return href({
    owner,
    view: "pages",
    page,
    filters,
    ...(here.owner === owner && { question: here.question }),
  });
}

/** As following a link, but the screen hears of it at once, also if the address stays the same. */
export function go(destination) {
  if (destination !== location.hash) history.pushState(null, "", destination);
  dispatchEvent(new Event("hashchange"));
}

/** Tell the whole screen that stored data has changed, and perhaps go somewhere else. */
export function changed(destination) {
  if (destination && destination !== location.hash) history.pushState(null, "", destination);
  dispatchEvent(new CustomEvent("changed", { detail: {} }));
}

/** The same, from a card whose page says what it did before. The view on screen stays as it is. */
export function profileChanged() {
  dispatchEvent(new CustomEvent("changed", { detail: { onlyProfile: true } }));
}
