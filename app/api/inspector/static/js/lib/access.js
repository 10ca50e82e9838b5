// What the key may do, so that nothing is offered that the server would refuse.

import { get } from "./api.js";
import { h } from "./dom.js";
import { storedKey } from "./key.js";

let known = { key: undefined, read_only: false, owners: null };

/** Asks once for each key. */
export async function learnAccess() {
  if (known.key === storedKey()) return;
  known = { ...(await get("inspector/access")), key: storedKey() };
  document.getElementById("read-only").hidden = !known.read_only;
  document.querySelectorAll("[data-writes]").forEach(restrict);
}

export const maySee = (owner) => known.owners?.includes(owner) ?? true;

export const firstAllowed = () => known.owners?.[0];

/**
 * A button that changes stored data. The second click of a double click neither presses nor
 * focuses it, since it may have just moved into the place of the button that was meant.
 */
export function writeButton(name, act, text) {
  const onmousedown = (event) => event.detail > 1 && event.preventDefault();
  const onclick = (event) => event.detail > 1 || act();
  return restrict(h(name, { onmousedown, onclick, "data-writes": true }, text));
}

function restrict(button) {
  button.disabled = known.read_only;
  button.title = known.read_only ? "This key may only read." : "";
  return button;
}
