// A modal form. It stays open, with what was typed, until `submit` succeeds or it is cancelled.

import { failure, fill, h } from "./dom.js";

/** Resolves to what `submit` gave, or to undefined if it was cancelled. */
export function formDialog({ title, body, action, submit, danger = false }) {
  const problem = h("div");
  const confirm = h(danger ? "button.danger" : "button.primary", action);
  // Enter alone must not destroy anything.
  const cancel = h("button", { type: "button", autofocus: danger }, "Cancel");
  const form = h("form", h("h2", title), body, problem, h("footer", cancel, confirm));
  const dialog = h("dialog", { "aria-label": title }, form);
  let outcome;

  cancel.onclick = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    confirm.disabled = cancel.disabled = true;
    outcome = submit(form).then(
      (result) => {
        dialog.close();
        return result;
      },
      (error) => {
        fill(problem, failure(error));
        confirm.disabled = cancel.disabled = false;
        cancel.focus();
      },
    );
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      // Escape may close it while the request is under way, and that still takes effect.
      resolve(outcome);
    };
  });
}
