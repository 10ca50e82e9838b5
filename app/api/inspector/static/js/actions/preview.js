// The first few of the pages that are about to go.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { excerpt } from "../lib/text.js";
import { minute } from "../lib/time.js";

const SHOWN = 5;

/** It takes the answer to a dry run of /forget. */
export function previewed({ matched, pages }, phrase) {
  const item = (page) =>
    h("li", h("small", minute(page.created_at)), h("p", excerpt(page.content, phrase)));
  return [
    h("ul", pages.slice(0, SHOWN).map(item)),
    matched > SHOWN && h("small", `and ${number(matched - SHOWN)} more`),
  ];
}
