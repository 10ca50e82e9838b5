/** Gives the time as ISO 8601 at a zone's offset. With no zone, at this machine's. */
export function clock(timeZone: string | undefined): () => string {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new RangeError("timezone: must be an IANA name, such as Europe/Lisbon");
  }
  return () => {
    const now = Date.now();
    const offset = /[+-]\d\d:\d\d/.exec(format.format(now))?.[0] ?? "+00:00";
    const ahead = -Date.parse(`1970-01-01T00:00${offset}`);
    return new Date(now + ahead).toISOString().replace("Z", offset);
  };
}
