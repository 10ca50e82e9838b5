// A menu of the months that hold pages.

import { get } from "../lib/api.js";
import { fill, h, load } from "../lib/dom.js";
import { sendable, without } from "../lib/fields.js";
import { number } from "../lib/format.js";
import { href } from "../lib/route.js";
import { ZONE, instant } from "../lib/time.js";

/** `onChoose` is given the month's range, or an empty one. */
export function monthMenu(owner, onChoose) {
  const select = h("select", {
    "aria-label": "Month",
    onchange: () => onChoose({ ...select.selectedOptions[0].dataset }),
  });
  let shown, range;

  async function options(filters) {
    const parameters = { owner_id: owner, timezone: ZONE, unit: "month", ...sendable(filters) };
    return (await get("timeline", parameters)).periods.toReversed().map(option);
  }

  // A failure is left out, since the view below reports it.
  function put(_, months) {
    const other = h("option", { hidden: true }, "Choose a month");
    fill(select, other, h("option", "All time"), Array.isArray(months) && months);
    mark();
  }

  function mark() {
    const isShown = ({ dataset }) =>
      instant(dataset.after) === instant(range.after) &&
      instant(dataset.before) === instant(range.before);
    select.selectedIndex = Math.max([...select.options].findIndex(isShown), 0);
  }

  function show(filters) {
    range = filters;
    mark();
    const others = without(filters, ["after", "before"]);
    if (shown === href({ filters: others })) return;
    shown = href({ filters: others });
    return load(select, () => options(others), put);
  }

  return { element: select, show, clear: () => (shown = undefined) };
}

function option({ start, end, page_count: pages }) {
  const month = new Date(start).toLocaleString("en", { month: "long", year: "numeric" });
  return h("option", { "data-after": start, "data-before": end }, `${month} (${number(pages)})`);
}
