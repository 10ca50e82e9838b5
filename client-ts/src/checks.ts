const MAX_ID_CHARS = 255;
// A timer that is set to more fires at once.
const MAX_TIMEOUT = 2 ** 31 - 1;

export function checkId(name: string, value: unknown): string {
  const text = Number.isSafeInteger(value) ? String(value) : value;
  if (typeof text !== "string" || !text || [...text].length > MAX_ID_CHARS) {
    throw new TypeError(`${name}: must be text of 1 to ${MAX_ID_CHARS} characters`);
  }
  return text;
}

export function checkRange(name: string, value: number, least: number, most: number): number {
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new RangeError(`${name}: must be a whole number from ${least} to ${most}`);
  }
  return value;
}

export function checkTimeout(milliseconds: number): number {
  return checkRange("timeout", milliseconds, 1, MAX_TIMEOUT);
}

/** JSON drops an `undefined` and nulls a bad `Date`, and a missing filter deletes more. */
export function checkDeletion<T extends object>(request: T): T {
  for (const [name, value] of Object.entries(request)) {
    const text = JSON.stringify(value, (_, inner: unknown) => {
      if (inner === undefined) throw noValue(name);
      return inner;
    });
    if ((text ?? "null") === "null") throw noValue(name);
  }
  return request;
}

function noValue(name: string): TypeError {
  return new TypeError(`${name}: lacks a value, which would delete more. Leave it out`);
}
