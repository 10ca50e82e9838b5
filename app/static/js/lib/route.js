// What is on screen, kept in the address after the #: owner, view, conversation, page, after, before.

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function query(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
}

export const href = (place) => `#${query(place)}`;

export const pagesHref = (owner, place) => href({ owner, view: "pages", ...place });

/** Tell the whole screen that stored data has changed, and perhaps go somewhere else. */
export function changed(destination) {
  if (destination) history.pushState(null, "", destination);
  dispatchEvent(new Event("changed"));
}
