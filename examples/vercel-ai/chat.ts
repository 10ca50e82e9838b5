// Memory for the Vercel AI SDK. Start `gam serve`, then:
//
//   npm ci --prefix ../../client-ts && npm ci
//   OPENAI_API_KEY=... npm start -- "Where do I live?"

import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs } from "ai";
import { memoryTools, withMemory } from "gam-client/ai";

// The application chooses the owner, so the model cannot.
const owner = process.env.GAM_OWNER ?? "user-1";
const model = process.env.OPENAI_MODEL ?? "gpt-6-luna";

const { text } = await generateText({
  model: withMemory(openai.chat(model), { owner }),
  // On Chat Completions, this model takes tools only with its reasoning off.
  providerOptions: model === "gpt-6-luna" ? { openai: { reasoningEffort: "none" } } : {},
  // Optional: with these, the model can also search further, take notes and forget.
  tools: memoryTools({ owner }),
  stopWhen: stepCountIs(8),
  prompt: process.argv.slice(2).join(" ") || "What do you remember about me?",
});
console.log(text);
