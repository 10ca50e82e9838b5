// Stored text on screen: with words marked, and folded while it is long.

import { fill, h } from "./dom.js";
import { number } from "./format.js";

const FOLDED_CHARS = 1500;
// In these scripts a match may stand inside a run of letters.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{scx=${script}}`)
  .join("");
const LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])`;
const STARTS_WITH_A_LETTER = new RegExp(`^${LETTER}`, "u");

export function marked(text, words) {
  if (!words.length) return text;
  const patterns = words.toSorted((a, b) => b.length - a.length).map(pattern);
  const parts = text.split(new RegExp(`(${patterns.join("|")})`, "u"));
  return parts.map((part, at) => (at % 2 ? h("mark", part) : part));
}

function pattern(word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return STARTS_WITH_A_LETTER.test(word) ? `(?<!${LETTER})${literal}(?!${LETTER})` : literal;
}

export function folded(text) {
  const whole = h("div.text", { tabindex: -1 });
  if (text.length <= FOLDED_CHARS * 1.5) return fill(whole, text);
  const onclick = () => fill(whole, text).focus({ preventScroll: true });
  const unfold = h("button.link", { onclick }, `Show all ${number(text.length)} characters`);
  return fill(whole, text.slice(0, FOLDED_CHARS).toWellFormed(), "… ", unfold);
}
