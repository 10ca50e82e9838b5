// Saving an owner's export as a file. A plain link could not send the key.

import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { notify } from "../lib/notice.js";
import { query } from "../lib/route.js";

// The browser goes on reading the blob after the click.
const KEPT_MS = 60_000;

export async function exportOwner(owner) {
  notify("Preparing the export…");
  try {
    const response = await request(`export?${query({ owner_id: owner })}`);
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `gam-${owner}.ndjson` }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
    notify("The export is ready.");
  } catch (error) {
    notify(error.message);
  }
}
