// Stored text on screen: with words marked, code set apart, and folded while it is long.

import { fill, h } from "./dom.js";
import { number } from "./format.js";

const FOLDED_CHARS = 1500;
const EXCERPT_CHARS = 140;
// In these scripts a match may stand inside a run of letters.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{scx=${script}}`)
  .join("");
const LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])`;
const STARTS_WITH_A_LETTER = new RegExp(`^${LETTER}`, "u");
// As in Markdown: a fenced block, which may have been cut short, or a span within a line.
const CODE = /((?<=^|\s)```[^`\n]*\n[^]*?(?:```|$)|`[^`\n]+`)/;
const CODE_FILE = /\S\.(?!(md|markdown|txt|rst|pdf|docx?)$)[a-z][a-z\d]{0,4}$/i;

/** The class for a page's text. All of a source file is code. */
export const textClass = (page) => (CODE_FILE.test(page.document_id ?? "") ? "text.code" : "text");

export function styled(text, words = []) {
  const piece = (part, at) => (at % 2 ? h("code", marked(part, words)) : marked(part, words));
  return text.split(CODE).map(piece);
}

function marked(text, words) {
  if (!words.length) return text;
  const patterns = words.toSorted((a, b) => b.length - a.length).map(pattern);
  const parts = text.split(new RegExp(`(${patterns.join("|")})`, "u"));
  return parts.map((part, at) => (at % 2 ? h("mark", part) : part));
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function pattern(word) {
  const literal = escaped(word);
  return STARTS_WITH_A_LETTER.test(word) ? `(?<!${LETTER})${literal}(?!${LETTER})` : literal;
}

export function folded(text, kind = "text") {
  const whole = h(`div.${kind}`, { tabindex: -1 });
  if (text.length <= FOLDED_CHARS * 1.5) return fill(whole, styled(text));
  const onclick = () => fill(whole, styled(text)).focus({ preventScroll: true });
  const unfold = h("button.link", { onclick }, `Show all ${number(text.length)} characters`);
  return fill(whole, styled(text.slice(0, FOLDED_CHARS).toWellFormed()), "… ", unfold);
}

/** A line or two: around the phrase, or else from the start. */
export function excerpt(text, phrase = "") {
  const loose = escaped(phrase.trim()).replace(/\s+/g, "\\s+").replace(/['’]/g, "['’]");
  const found = loose && text.match(new RegExp(loose, "iu"));
  const cut = (start, end) => text.slice(Math.max(start, 0), end).toWellFormed();
  if (!found) return [cut(0, EXCERPT_CHARS), text.length > EXCERPT_CHARS && "…"];
  const at = found.index;
  const [start, end] = [at - EXCERPT_CHARS / 2, at + found[0].length];
  const last = end + EXCERPT_CHARS / 2;
  return [
    start > 0 && "…",
    cut(start, at),
    h("mark", cut(at, end)),
    cut(end, last),
    last < text.length && "…",
  ];
}
