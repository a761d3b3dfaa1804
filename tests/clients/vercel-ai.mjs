// Copies a note with the Vercel AI SDK, and prints what it saved and answered.
import process from "node:process";

import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [vendor, model, prompt, note] = process.argv.slice(2);
const saved = [];
const result = streamText({
  model: { anthropic, openai }[vendor](model),
  prompt,
  stopWhen: stepCountIs(5),
  tools: {
    read_note: tool({ inputSchema: z.object({ name: z.string() }), execute: () => note }),
    save_note: tool({
      inputSchema: z.object({ text: z.string() }),
      execute: ({ text }) => {
        saved.push(text);
        return "ok";
      },
    }),
  },
});
let answer = "";
for await (const text of result.textStream) {
  answer += text;
}
process.stdout.write(JSON.stringify({ saved, answer }));
