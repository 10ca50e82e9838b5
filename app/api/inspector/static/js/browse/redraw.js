// Drawing a list of cards again, without losing what was opened in them or the keyboard's place.

import { fill } from "../lib/dom.js";

const CONTROLS = "a, button, summary";
const drawnFrom = new WeakMap();

/** `source` is all that the card was drawn from. */
export function remember(card, id, source) {
  drawnFrom.set(card, JSON.stringify(source));
  card.dataset.card = id;
  return card;
}

/** As `fill`, but a card that has not changed stays. */
export function redraw(element, content) {
  const cards = () => [...element.querySelectorAll("[data-card]")];
  const focused = document.activeElement;
  const before = cards();
  const byId = new Map(before.map((card) => [card.dataset.card, card]));
  fill(element, content);
  for (const card of cards()) {
    const old = byId.get(card.dataset.card);
    if (!old) continue;
    if (drawnFrom.get(old) === drawnFrom.get(card)) card.replaceWith(old);
    else card.querySelector("details").open ||= old.querySelector("details").open;
  }
  const at = before.findIndex((card) => card.contains(focused));
  if (at >= 0) successor(focused, before[at], at, cards())?.focus({ preventScroll: true });
}

/** The same control on the same page, or else a link on the card that took its place. */
function successor(control, card, at, cards) {
  if (control.isConnected) return control;
  const same = cards.find((one) => one.dataset.card === card.dataset.card);
  if (!same) return (cards[at] ?? cards.at(-1))?.querySelector("a");
  const isAlike = (one) => one.textContent === control.textContent;
  return [...same.querySelectorAll(CONTROLS)].find(isAlike);
}
