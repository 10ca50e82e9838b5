// Calls to GAM. Paths are relative, so that it also works under a proxy's prefix.

import { json, parseExactly, parseJson } from "./json.js";
import { askForKey, storedKey } from "./key.js";
import { outage } from "./outage.js";
import { reworded } from "./wording.js";

export const get = async (path, parameters) => read(await request(url(path, parameters)));

/** For what will be sent back. */
export const getExactly = async (path, parameters) =>
  read(await request(url(path, parameters)), parseExactly);

export const post = async (path, body) => read(await request(path, sending("POST", body)));

/** As a multipart form, in which a list is a field that is repeated. */
export async function upload(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields))
    for (const one of [value].flat()) body.append(name, one);
  return read(await request(path, { method: "POST", body }));
}

export const patch = async (path, body) => read(await request(path, sending("PATCH", body)));

export const remove = async (path, parameters) =>
  read(await request(url(path, parameters), { method: "DELETE" }));

export const file = async (path, parameters) => wire((await request(url(path, parameters))).blob());

/** For `catch`: what does not exist becomes undefined. */
export function missing(error) {
  if (error.status !== 404) throw error;
}

/** For `catch`, in a part of the screen whose refusal another part reports. */
export function onlyOutages(error) {
  if (error.over) throw error;
}

/** The server-sent events of a POST, which EventSource cannot make, as `[name, data]`. */
export async function* events(path, body, signal) {
  const response = await request(path, { ...sending("POST", body), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await wire(reader.read())).done;) {
    const blocks = (unread + chunk.value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const lines = block.split("\n");
      const line = (name) => lines.find((one) => one.startsWith(name))?.slice(name.length);
      if (line("data: ")) yield [line("event: "), parseJson(line("data: "))];
    }
  }
}

export function refusal({ status, detail }) {
  // A proxy answers for a server that is away, and gives no detail.
  if (status === 503 || (status >= 502 && !detail)) return outage(detail);
  const error = new Error(detail ? reworded(detail) : `The server answered ${status}.`);
  return Object.assign(error, { status });
}

async function request(address, options = {}) {
  const key = storedKey();
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await wire(fetch(address, { ...options, headers, cache: "no-store" }));
  if (response.ok) return response;
  if (response.status === 401) {
    const newer = storedKey() && storedKey() !== key;
    if (newer || (await askForKey())) return request(address, options);
    throw new Error("This server needs a key. Reload the page to enter one.");
  }
  const { detail } = await response.json().catch(() => ({}));
  throw refusal({ status: response.status, detail });
}

const read = async (response, parse = parseJson) => parse(await wire(response.text()));

function wire(transfer) {
  return transfer.catch((error) => {
    throw error.name === "AbortError" ? error : outage();
  });
}

function url(path, parameters = {}) {
  const pairs = ([name, value]) => [value ?? []].flat().map((one) => [name, json(one)]);
  return `${path}?${new URLSearchParams(Object.entries(parameters).flatMap(pairs))}`;
}

function sending(method, body) {
  return { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}
