// Saving an owner's export as a file. A plain link could not send the key.

import { file } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { complain, notify, progress } from "../lib/notice.js";

// The browser goes on reading the blob after the click.
const KEPT_MS = 60_000;
const LAST_LINE_BYTES = 200;

export async function exportOwner(owner) {
  progress("Preparing the export…");
  try {
    const blob = await file("export", { owner_id: owner });
    const end = await blob.slice(-LAST_LINE_BYTES).text();
    const { pages } = JSON.parse(end.trim().split("\n").at(-1));
    if (!pages)
      throw new Error("Nothing was exported: this owner has no pages. It may have been forgotten.");
    const href = URL.createObjectURL(blob);
    h("a", { href, download: `gam-${owner}.ndjson` }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    notify(`Exported ${count(pages, "page")}.`);
  } catch (error) {
    complain(error);
  }
}
