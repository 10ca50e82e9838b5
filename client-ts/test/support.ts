// The tests run against the GAM of GAM_URL. Only the model is scripted, behind its real provider.

import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";

import { createOpenAI } from "@ai-sdk/openai";
import { GamClient } from "gam-client";

export const gam = new GamClient();
export const newOwner = () => `Zoë 杭州 ${crypto.randomUUID()}`;

export async function all<T>(entries: AsyncIterable<T>): Promise<T[]> {
  const list: T[] = [];
  for await (const entry of entries) list.push(entry);
  return list;
}

/** Each turn's user message, the results of its tools, and its reply. */
export async function stored(owner_id: string, conversation_id?: string): Promise<unknown[][]> {
  const pages = await all(gam.pages({ owner_id, conversation_id, order: "oldest" }));
  return pages.map((page) => [
    page.user_message,
    ...page.tool_calls.map((call) => call.result),
    page.assistant_message,
  ]);
}

/** The address of a server that is not GAM. */
export async function serving(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Words, a tool call, an HTTP status, or words after which a stream fails. */
export type Reply = string | { tool: string; input: object } | number | { breaksAfter: string };

/** Gives these replies in turn, and then `Noted.` */
export function scripted(...replies: Reply[]) {
  const prompts: { role: string; content: string }[][] = [];
  const provider = createOpenAI({
    apiKey: "none",
    async fetch(_, init) {
      const { messages, stream } = JSON.parse(init!.body as string);
      prompts.push(messages);
      return answer(replies.shift() ?? "Noted.", `call${prompts.length}`, stream);
    },
  });
  const system = (at = -1) =>
    prompts.at(at)!.flatMap((one) => (one.role === "system" ? [one.content] : []));
  return { model: provider.chat("scripted"), prompts, system };
}

function answer(reply: Reply, id: string, stream: boolean): Response {
  const error = { message: "the model failed" };
  if (typeof reply === "number") {
    return Response.json({ error }, { status: reply, headers: { "retry-after-ms": "1" } });
  }
  const chunk = (delta: object, finish_reason?: string) => ({
    choices: [{ index: 0, delta, finish_reason }],
  });
  const events = (...all: object[]) =>
    new Response(all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  const whole = (message: object, finish_reason: string) =>
    Response.json({ choices: [{ index: 0, message, finish_reason }] });

  if (typeof reply === "string") {
    const pieces = reply.split(/(?= )/).map((content) => chunk({ content }));
    return stream ? events(...pieces, chunk({}, "stop")) : whole({ content: reply }, "stop");
  }
  if ("breaksAfter" in reply) return events(chunk({ content: reply.breaksAfter }), { error });
  const called = { name: reply.tool, arguments: JSON.stringify(reply.input) };
  const message = { tool_calls: [{ index: 0, id, type: "function", function: called }] };
  return stream ? events(chunk(message, "tool_calls")) : whole(message, "tool_calls");
}
