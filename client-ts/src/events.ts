import { StatusError, UnreachableError } from "./errors.js";
import { parsed, translated } from "./http.js";
import type { Research, Step } from "./types.js";

export type ResearchEvent = { type: "step"; step: Step } | { type: "result"; result: Research };

/** Reads the server-sent events of a research. */
export async function* researchEvents(
  body: ReadableStream<Uint8Array<ArrayBuffer>>,
  signal?: AbortSignal,
): AsyncGenerator<ResearchEvent> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, name, data] = ["", "", ""];
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      for (const line of lines) {
        if (line.startsWith("event:")) name = line.slice(6).trim();
        if (line.startsWith("data:")) data += line.slice(5);
        if (line.trim()) continue;
        if (name === "step") yield { type: name, step: parsed<Step>(data, "name") };
        if (name === "result") {
          return yield { type: name, result: parsed<Research>(data, "formatted_context") };
        }
        if (name === "error") {
          const { status, detail } = parsed<StatusError>(data, "status");
          throw new StatusError(status, detail);
        }
        [name, data] = ["", ""];
      }
    }
    throw new UnreachableError("the stream ended before its result");
  } catch (cause) {
    signal?.throwIfAborted();
    throw translated(cause);
  } finally {
    // A stream that has broken rejects this too.
    await reader.cancel().catch(() => {});
  }
}
