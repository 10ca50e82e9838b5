// Calls to GAM. Paths are relative, so that it also works under a proxy's prefix.

import { askForKey, storedKey } from "./key.js";
import { query } from "./route.js";

export async function get(path, parameters = {}) {
  return (await request(`${path}?${query(parameters)}`)).json();
}

export async function post(path, body) {
  return (await request(path, posting(body))).json();
}

/** The server-sent events of a POST, which EventSource cannot make, as `[name, data]`. */
export async function* events(path, body, signal) {
  const response = await request(path, { ...posting(body), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const blocks = (unread + chunk.value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const lines = block.split("\n");
      const read = (name) => lines.find((line) => line.startsWith(name))?.slice(name.length);
      if (read("data: ")) yield [read("event: "), JSON.parse(read("data: "))];
    }
  }
}

export async function request(url, options = {}) {
  const key = storedKey();
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(url, { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Error("GAM did not answer. Is it still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    const newer = storedKey() && storedKey() !== key;
    if (newer || (await askForKey())) return request(url, options);
    throw new Error("This server needs a key. Reload the page to enter one.");
  }
  const problem = await response.json().catch(() => ({}));
  const error = new Error(problem.detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

function posting(body) {
  const headers = { "Content-Type": "application/json" };
  return { method: "POST", headers, body: JSON.stringify(body) };
}
