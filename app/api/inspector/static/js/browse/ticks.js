// The labels under the timeline, on round times of the calendar.

const DAY_MS = 86_400_000;
const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const date = { day: "numeric", month: "short" };

// Finest first. `field` is a place among the arguments of `new Date`. The first label, and each at
// which a larger unit turns over, also says what is in `more`.
const UNITS = [
  { field: 4, ms: DAY_MS / 1440, steps: [1, 5, 15, 30], show: clock, more: date },
  { field: 3, ms: DAY_MS / 24, steps: [1, 3, 6], show: clock, more: date },
  { field: 2, ms: DAY_MS, steps: [1, 2, 7], show: date, more: { year: "numeric" } },
  {
    field: 1,
    ms: DAY_MS * 30.5,
    steps: [1, 2, 3, 6],
    show: { month: "short" },
    more: { year: "numeric" },
  },
  {
    field: 0,
    ms: DAY_MS * 365,
    steps: [1, 2, 5, 10, 25, 100, 500, 5000],
    show: { year: "numeric" },
  },
];
const SCALES = UNITS.flatMap((unit) => unit.steps.map((step) => ({ ...unit, step })));

/** `[time, text]` for about `most` labels, or fewer, between two times. */
export function ticks(first, last, most) {
  const { field, step, show, more } = SCALES.find(
    ({ ms, step }) => (last - first) / ms / step <= most,
  );
  const start = new Date(first);
  const parts = [
    start.getFullYear(),
    start.getMonth(),
    start.getDate(),
    start.getHours(),
    start.getMinutes(),
  ];
  const origin = field === 2 ? parts[field] : parts[field] - (parts[field] % step);
  const nth = (n) => {
    const [year, month = 0, ...rest] = [...parts.slice(0, field), origin + n * step];
    return new Date(year, month, ...rest);
  };
  const times = Array.from({ length: most + 2 }, (_, n) => nth(n)).filter(
    (time) => time >= first && time < last,
  );
  const text = (time, options) => time.toLocaleString("en", options);
  return times.map((time, at) => {
    const turnsOver = !at || (more && text(time, more) !== text(times[at - 1], more));
    return [time, text(time, { ...show, ...(turnsOver && more) })];
  });
}
