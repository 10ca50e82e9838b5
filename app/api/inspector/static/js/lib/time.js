// Times as they are shown and typed: in the browser's zone, but for the days of a profile.

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

const WITHOUT_ZONE = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?))?$/i;
const pad = (value, length = 2) => String(value).padStart(length, "0");
const clock = (hours, minutes) => `${pad(hours)}:${pad(minutes)}`;

export function day(time) {
  const date = new Date(time);
  return `${pad(date.getFullYear(), 4)}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
}

/** The day at the offset that `written` is written with, which is how a context dates a line. */
export function ownDay(time, written = time) {
  const offset = Date.parse(written.replace(/[-+]\d\d:\d\d$/, "Z")) - Date.parse(written);
  return new Date(Date.parse(time) + offset).toISOString().slice(0, 10);
}

export function minute(time) {
  const date = new Date(time);
  return `${day(date)} ${clock(date.getHours(), date.getMinutes())}`;
}

export function days(first, last) {
  return day(first) === day(last) ? day(first) : `${day(first)} to ${day(last)}`;
}

/** In milliseconds, or NaN for text that is left for the server to judge. */
export function instant(text = "") {
  if (/^\d{9,10}$/.test(text)) return text * 1000;
  return /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : NaN;
}

/** A typed time with the zone's offset added. Any other text is left for the server to judge. */
export function zoned(text) {
  const [, date, hour = 0, rest = ":00"] = text.trim().match(WITHOUT_ZONE) ?? [];
  const local = `${date}T${pad(hour)}${rest}`;
  const east = -Math.round(new Date(local).getTimezoneOffset());
  if (!date || Number.isNaN(east)) return text;
  const minutes = Math.abs(east);
  return `${local}${east < 0 ? "-" : "+"}${clock(Math.floor(minutes / 60), minutes % 60)}`;
}

/** The reverse, where that loses nothing. */
export function unzoned(text) {
  const local = minute(text).replace(" 00:00", "");
  const isZoned = /T.*(Z|[-+]\d\d:\d\d)$/.test(text);
  return isZoned && Date.parse(zoned(local)) === Date.parse(text) ? local : text;
}
