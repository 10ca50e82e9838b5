// Numbers and times as text. Times are in UTC, like the dates in a model's context.

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const day = (time) => time.slice(0, 10);

export const minute = (time) => `${day(time)} ${time.slice(11, 16)}`;

export function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(2)} s`;
  return `${ms.toFixed(ms < 100 ? 1 : 0)} ms`;
}

export function days(first, last) {
  return day(first) === day(last) ? day(first) : `${day(first)} to ${day(last)}`;
}

export const json = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
