// Waiting for a server that went away, so that what failed meanwhile can mend itself.

const POLL_MS = 1000;
let waiting;

/** An error whose `over` is a promise of the server's return. */
export function outage(message = "GAM did not answer. Is it still running?") {
  waiting ??= untilHealthy().finally(() => (waiting = undefined));
  return Object.assign(new Error(message), { over: waiting });
}

async function untilHealthy() {
  let answer;
  while (!answer?.ok) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    answer = await fetch("health", { cache: "no-store" }).catch(() => null);
  }
}
