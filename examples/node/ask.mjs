// Publishes a prompt to a cuecard server, streams a response and rates it: node ask.mjs "QUESTION".
// Install the client as clients/typescript/README.md says, and set CUECARD_KEY to the key that `cuecard serve` printed.
import process from "node:process";

import { Cuecard } from "cuecard";

const cuecard = new Cuecard({ baseUrl: process.env.CUECARD_URL, apiKey: process.env.CUECARD_KEY });
const files = { "ask.yaml": "model: openai/gpt-5.4-mini\nsystem_prompt: Answer in one sentence." };
await cuecard.publish({ files, labels: ["production"] });

const stream = cuecard.stream({ prompt: "ask", inputs: { input: process.argv[2] } });
for await (const text of stream) process.stdout.write(text);

const reply = await stream.reply;
process.stdout.write(`\n${reply.usage.completion_tokens} tokens\n`);
await cuecard.feedback({ call: reply.id, value: 1 });
