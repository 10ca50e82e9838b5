// Pages over time. Choosing a bar lists its pages, and zooms in on it.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, day, minute } from "../lib/format.js";
import { href, pagesHref, route } from "../lib/route.js";

const LABELS = {
  minute,
  hour: minute,
  day,
  week: day,
  month: (time) => time.slice(0, 7),
  year: (time) => time.slice(0, 4),
};

export async function timeline(owner, range) {
  const { unit, periods } = await get("timeline", { owner_id: owner, ...range });
  const zoomOut = () => (location.hash = href({ ...route(), after: null, before: null }));
  const zoomed = range.after || range.before;
  const reset = zoomed && h("button.link", { onclick: zoomOut }, "Show all time");
  if (!periods.length) return reset;

  const label = LABELS[unit];
  const origin = Date.parse(periods[0].start);
  const along = (time) => (Date.parse(time) - origin) / (Date.parse(periods.at(-1).end) - origin);
  const most = Math.max(...periods.map((period) => period.page_count));
  const bars = periods.map(({ start, end, page_count: pages }, at) =>
    h("a", {
      href: pagesHref(owner, { after: start, before: end }),
      title: `${label(start)}: ${count(pages, "page")}`,
      tabindex: at === periods.length - 1 ? 0 : -1,
      "--left": along(start),
      "--width": along(end) - along(start),
      "--height": pages / most,
    }),
  );
  return [
    h("div.bars", { role: "toolbar", "aria-label": "Periods", onkeydown: step(bars) }, bars),
    h(
      "div.axis",
      h("span", label(periods[0].start)),
      h("span", `Up to ${count(most, "page")} per ${unit}, UTC `, reset),
      h("span", label(periods.at(-1).start)),
    ),
  ];
}

/** The bars are one stop for Tab, and the arrow keys move among them. */
function step(bars) {
  return (event) => {
    const at = bars.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: bars.length - 1 }[event.key];
    if (!bars[to] || event.altKey) return;
    event.preventDefault();
    event.target.tabIndex = -1;
    bars[to].tabIndex = 0;
    bars[to].focus();
  };
}
