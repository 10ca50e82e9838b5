/** What a failed call throws. */
export class GamError extends Error {
  override name = "GamError";
}

/** The connection failed, or broke before the answer was whole. */
export class UnreachableError extends GamError {
  override name = "UnreachableError";
}

/** The server did not answer in time. */
export class TimedOutError extends UnreachableError {
  override name = "TimedOutError";
}

/** The answer is not one that GAM gives. */
export class InvalidResponseError extends GamError {
  override name = "InvalidResponseError";
}

/** The server refused. `detail` names the cause, and `retryAfter` is in seconds. */
export class StatusError extends GamError {
  override name = "StatusError";

  constructor(
    readonly status: number,
    readonly detail: string,
    readonly retryAfter?: number,
  ) {
    super(`${status}: ${detail}`);
  }
}
