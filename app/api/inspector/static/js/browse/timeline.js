// Pages over time, under the filters of the view below. A bar, a month or a day zooms in on it.

import { get, onlyOutages } from "../lib/api.js";
import { h, load } from "../lib/dom.js";
import { FILTERS, picked, sendable, without } from "../lib/fields.js";
import { count } from "../lib/format.js";
import { go, href, route } from "../lib/route.js";
import { ZONE, day, minute, zoned } from "../lib/time.js";
import { monthMenu } from "./months.js";
import { ticks } from "./ticks.js";
import { listed } from "./view.js";

const LABEL_PX = 95;
const RANGE = ["after", "before"];
const LABELS = {
  minute,
  hour: minute,
  day,
  week: day,
  month: (time) => day(time).slice(0, 7),
  year: (time) => day(time).slice(0, 4),
};

export function timeline(owner) {
  const chart = h("div.chart");
  const caption = h("span");
  const zoomOut = h("button.link", { onclick: () => go(zoomed(route(), {})) }, "Show all time");
  const months = monthMenu(owner, (range) => go(zoomed(route(), range)));
  const foot = h("div.foot", caption, zoomOut, months.element, dayForm());
  const element = h("section.timeline", { "aria-label": "Timeline" }, chart, foot);
  let wanted, shown, counts;

  async function draw(filters) {
    const key = (wanted = href({ filters }));
    if (shown !== key) {
      const answer = await get("timeline", {
        owner_id: owner,
        timezone: ZONE,
        ...sendable(filters),
      });
      if (key !== wanted) return;
      [shown, counts] = [key, answer];
    }
    const { unit, periods } = counts;
    const most = Math.max(...periods.map((period) => period.page_count));
    caption.textContent = periods.length
      ? `Up to ${count(most, "page")} per ${unit}, ${ZONE} time`
      : "";
    element.hidden = !periods.length && !Object.keys(filters).length;
    return periods.length
      ? bars(periods, LABELS[unit], most)
      : h("p.empty", "No page passes the filters.");
  }

  function show({ view, filters, question }) {
    const applied = { ask: picked(question, FILTERS), pages: listed(filters), profile: {} }[view];
    zoomOut.hidden = !applied.after && !applied.before;
    const refused = (error) => {
      caption.textContent = "";
      onlyOutages(error);
    };
    return Promise.all([load(chart, () => draw(applied).catch(refused)), months.show(applied)]);
  }

  function clear() {
    shown = undefined;
    months.clear();
  }

  return { element, show, clear };
}

/** The range goes to the question as well as to the list. It leads to the list unless one is asked. */
function zoomed(place, range) {
  const stay = !range.after || (!place.view && place.question.query);
  return href({
    owner: place.owner,
    view: stay ? place.view : "pages",
    filters: { ...without(place.filters, RANGE), ...range },
    question: { ...without(place.question, RANGE), ...range },
  });
}

function dayForm() {
  const input = h("input", { type: "date", required: true, max: "9998-12-31" });
  function onsubmit(event) {
    event.preventDefault();
    const next = new Date(`${input.value}T12:00`);
    next.setDate(next.getDate() + 1);
    go(zoomed(route(), { after: zoned(input.value), before: zoned(day(next)) }));
  }
  return h("form", { onsubmit }, h("label", "Go to a day", input), h("button", "Go"));
}

function bars(periods, label, most) {
  const [first, last] = [Date.parse(periods[0].start), Date.parse(periods.at(-1).end)];
  const along = (time) => (new Date(time) - first) / (last - first);
  const place = route();
  const links = periods.map(({ start, end, page_count: pages }, at) =>
    h("a", {
      href: zoomed(place, { after: start, before: end }),
      title: `${label(start)}: ${count(pages, "page")}`,
      tabindex: at === periods.length - 1 ? 0 : -1,
      "--left": along(start),
      "--width": along(end) - along(start),
      "--height": pages / most,
    }),
  );
  const tick = ([time, text]) => h("span", { "--left": along(time) }, text);
  return [
    h("div.bars", { role: "toolbar", "aria-label": "Periods", onkeydown: step(links) }, links),
    h("div.axis", ticks(first, last, Math.max(Math.floor(innerWidth / LABEL_PX), 3)).map(tick)),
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
