// Starts the inspector, and keeps the screen in step with the address and the stored data.

import { ownerScreen } from "./owner.js";
import { ownerList } from "./owners.js";
import { get } from "./lib/api.js";
import { facts, fill, load } from "./lib/dom.js";
import { href, route } from "./lib/route.js";
import { welcome } from "./welcome.js";

const main = document.querySelector("main");
const drawer = document.getElementById("drawer");
const owners = ownerList(document.getElementById("owners"));
const health = get("health").catch(() => ({}));
let screen;

async function show() {
  const place = route();
  drawer.setAttribute("aria-expanded", "false");
  document.title = place.owner ? `${place.owner} · GAM` : "GAM inspector";
  owners.select();
  if (!place.owner) {
    screen = undefined;
    return load(main, firstOwnerOrWelcome);
  }
  if (screen?.owner !== place.owner) {
    const { element } = (screen = ownerScreen(place.owner, health));
    load(main, async () => element);
  }
  await screen.show(place);
  // What had the focus may be gone, and the keyboard would start again from the top.
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

async function firstOwnerOrWelcome() {
  const [first] = (await get("owners", { limit: 1 })).owners;
  if (!first) return welcome();
  if (!route().owner) location.replace(href({ owner: first.owner_id }));
}

addEventListener("hashchange", show);
addEventListener("changed", () => {
  owners.reload();
  screen?.forgetWhatItShows();
  show();
});
addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  screen?.focusQuestion();
});
document.getElementById("skip").onclick = () => main.focus();
drawer.onclick = () => drawer.setAttribute("aria-expanded", drawer.ariaExpanded !== "true");

health.then(({ version, embedding, llm }) => {
  const about = { Version: version, Encoder: embedding, LLM: version && (llm ?? "none") };
  fill(document.getElementById("service"), facts(about));
});
owners.reload();
show();
