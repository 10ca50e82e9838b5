// The API key: asked for when the server wants one, and kept until the tab closes.

import { formDialog } from "./dialog.js";
import { field, h } from "./dom.js";

const STORED_AS = "gam-key";
const lock = document.getElementById("lock");
let asking;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was given. Requests that are refused together share one prompt. */
export function askForKey() {
  asking ??= prompt().finally(() => {
    asking = undefined;
    lock.hidden = !storedKey();
  });
  return asking;
}

function prompt() {
  const refused = storedKey();
  sessionStorage.removeItem(STORED_AS);
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    // A header can carry nothing else.
    pattern: "[ -~]+",
    title: "ASCII letters, digits and punctuation",
  });
  return formDialog({
    title: "This server needs a key",
    body: [
      h("p", "Enter one of its ", h("code", "GAM_API_KEYS"), ". It is kept until this tab closes."),
      field("API key", input),
      refused && h("p.failure", { role: "alert" }, "The server does not know that key."),
    ],
    action: "Unlock",
    async submit() {
      sessionStorage.setItem(STORED_AS, input.value.trim());
      return true;
    },
  });
}

lock.hidden = !storedKey();
lock.onclick = () => {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
};
