// A short message at the foot of the screen, which screen readers announce.

import { fill, h } from "./dom.js";

const SECONDS = 6;
const CHARS_READ_PER_SECOND = 15;

export const notify = (text) =>
  show(h("span", text), SECONDS + text.length / CHARS_READ_PER_SECOND);

/** For work under way. It stays until the next message. */
export const progress = (text) => show(h("span", text));

export function complain(error) {
  const message = show(h("span.bad", error.message), 2 * SECONDS);
  error.over?.then(() => message.remove());
}

function show(message, seconds) {
  fill(document.getElementById("notice"), message);
  if (seconds) setTimeout(() => message.remove(), seconds * 1000);
  return message;
}
