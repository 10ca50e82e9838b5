// The heading of the list of pages. Its buttons outlast a change of filters, since pressing one may
// be what leaves a field and applies it.

import { forgetMatching, forgetWhole } from "../actions/forget.js";
import { writeButton } from "../lib/access.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";

const WHOLES = { conversation_id: "conversation", document_id: "document" };

/** `back` gives the address to go to, once all that is listed has been forgotten. */
export function listHeading(owner, back) {
  const title = h("h2");
  const size = h("small");
  const forgetAll = () => forgetWhole(owner, noun, filters, back());
  const whole = writeButton("button.warn", forgetAll);
  const matching = writeButton(
    "button.warn",
    () => forgetMatching(owner, filters, back()),
    "Forget matching…",
  );
  const actions = h("div.actions", whole, matching);
  let filters, noun;

  /** Gives a function that shows the size of this list, unless another has taken its place. */
  function show(page, given) {
    const shown = (filters = { ...given });
    const [first, ...others] = Object.keys(filters);
    // Under any other filter, the whole is more than the list shows.
    noun = !others.length && WHOLES[first];
    fill(whole, noun && `Forget ${noun}`).hidden = !noun;
    const ids = page?.split(",");
    const chosen = ids && (ids.length > 1 ? count(ids.length, "page") : "One page");
    fill(title, chosen || (filters.conversation_id ?? filters.document_id ?? "All pages"));
    fill(size);
    actions.hidden = Boolean(page);
    return (total, order) =>
      shown === filters && fill(size, `${count(total, "page")}, ${order} first`);
  }

  return { element: h("header.heading", title, size, actions), show };
}
