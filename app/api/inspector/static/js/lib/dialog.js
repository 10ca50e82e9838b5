// A modal form. It stays open, with what was typed, until `submit` succeeds or it is cancelled.

import { failure, fill, h } from "./dom.js";
import { complain } from "./notice.js";

/**
 * Resolves to what `submit` gave, or to undefined if it was cancelled. `working` is shown meanwhile.
 * Only an `urgent` one opens over another, and stays whatever happens behind it. `refuse` is the
 * text of the button that cancels it, or null if it can only be confirmed.
 */
export async function formDialog({ title, body, confirm, working, submit, ...options }) {
  const { urgent = false, refuse = "Cancel" } = options;
  if (!urgent && document.querySelector("dialog[open]")) return;
  const danger = confirm.matches(".danger");
  const problem = h("div");
  const status = h("small", { role: "status" });
  const cancel = h("button", { type: "button", autofocus: danger }, refuse);
  const footer = h("footer", problem, status, refuse && cancel, confirm);
  const form = h("form", { autocomplete: "off" }, h("h2", title), body, footer);
  const dialog = h("dialog", { "aria-label": title }, form);
  const untouched = contents(form);
  // What is typed in a dangerous one is only a search, and in an urgent one, a key.
  const holdsWork = () => !danger && !urgent && contents(form) !== untouched;
  let outcome, clickedIn;

  function setBusy(busy) {
    cancel.disabled = busy;
    // Not `disabled`, which would drop the focus.
    confirm.ariaDisabled = busy;
    fill(status, busy && working);
  }

  async function attempt() {
    setBusy(true);
    fill(problem);
    try {
      requireText(form);
      const result = await submit(form);
      dialog.close();
      return result;
    } catch (error) {
      if (dialog.open) fill(problem, failure(error));
      else complain(error);
      setBusy(false);
    }
  }

  async function dismiss(event) {
    event.preventDefault();
    if (holdsWork() && (cancel.disabled || !(await mayDiscard()))) return;
    if (refuse) dialog.close();
  }

  // Back and Forward work behind a dialog, which would then stand over something else.
  const leave = () => urgent || holdsWork() || dialog.close();
  const warn = (event) => holdsWork() && event.preventDefault();
  cancel.onclick = dismiss;
  // The key itself, since a browser lets `cancel` be refused only once in a row.
  dialog.onkeydown = (event) => {
    if (event.key === "Escape" && !event.isComposing) dismiss(event);
  };
  // A phone's Back gesture sends this too, and so does a file chooser that is closed.
  dialog.oncancel = (event) => {
    if (event.target === dialog && event.cancelable) dismiss(event);
  };
  // Enter alone must not destroy anything: the focus starts on Cancel, and a field does not submit.
  form.onkeydown = (event) => {
    if (danger && event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  };
  // The rest of the double click that opened it must not confirm it, or move the focus.
  dialog.onmousedown = dialog.onclick = (event) => {
    if (event.detail <= 1) clickedIn = true;
    else if (!clickedIn) event.preventDefault();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!cancel.disabled) outcome = attempt();
  };
  addEventListener("hashchange", leave);
  addEventListener("beforeunload", warn);
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  removeEventListener("hashchange", leave);
  removeEventListener("beforeunload", warn);
  dialog.remove();
  // It may have been closed while the request was under way, and that still takes effect.
  return outcome;
}

/** The fields of a deleted message are hidden, which counts as a change. */
function contents(form) {
  const controls = [...form.querySelectorAll("input, textarea, select")];
  return JSON.stringify(controls.map((one) => !one.closest("[hidden]") && one.value));
}

/** To the browser, spaces are enough for a required field. */
function requireText(form) {
  const blank = [...form.querySelectorAll("[required]")].find((one) => !one.value.trim());
  if (blank) throw new Error(`${blank.labels[0].firstChild.textContent}: must not be blank.`);
}

function mayDiscard() {
  return formDialog({
    title: "Discard your changes?",
    body: h("p", "What you entered has not been saved."),
    confirm: h("button.danger", "Discard"),
    refuse: "Keep editing",
    urgent: true,
    submit: () => true,
  });
}
