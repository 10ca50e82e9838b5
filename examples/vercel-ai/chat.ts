// Memory for the Vercel AI SDK.
//
//   npm ci && OPENAI_API_KEY=... npm start -- "Where do I live?"

import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const { GAM_URL = "http://127.0.0.1:5000", GAM_OWNER = "user-1", GAM_API_KEY } = process.env;

async function callGam(name: string, input: object): Promise<string> {
  const response = await fetch(`${GAM_URL}/v1/tools/${name}`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      // The application chooses the owner, so the model cannot. The header holds UTF-8 bytes.
      "X-GAM-Owner": Buffer.from(GAM_OWNER).toString("latin1"),
      ...(GAM_API_KEY && { Authorization: `Bearer ${GAM_API_KEY}` }),
    },
    body: JSON.stringify(input),
  });
  const body = (await response.json()) as { content: string; error?: string; detail?: string };
  // The SDK shows the message to the model, which can try again.
  if (!response.ok) throw new Error(body.error ?? body.detail);
  return body.content;
}

const research = tool({
  description: "Search long-term memory of earlier conversations.",
  inputSchema: z.object({ query: z.string().describe("A whole question.") }),
  execute: (input) => callGam("research", input),
});

const memorize = tool({
  description: "Store an exchange in long-term memory.",
  inputSchema: z.object({ user_message: z.string(), assistant_message: z.string() }),
  execute: (input) => callGam("memorize", input),
});

const { text } = await generateText({
  model: openai.chat(process.env.OPENAI_MODEL ?? "gpt-4o-mini"),
  tools: { gam_research: research, gam_memorize: memorize },
  stopWhen: stepCountIs(8),
  prompt: process.argv.slice(2).join(" ") || "What do you remember about me?",
});
console.log(text);
