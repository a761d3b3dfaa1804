// Runs in a project that has installed the packed client, against a real server whose provider echoes the last message.
import assert from "node:assert/strict";
import process from "node:process";
import { test } from "node:test";

import { ConnectionError, Cuecard, FailedError, RefusedError, type Reply } from "cuecard";

const baseUrl = process.env.CUECARD_URL;
const cuecard = new Cuecard({ baseUrl, apiKey: process.env.CUECARD_KEY ?? "" });
const ask = (input: string) => ({ prompt: "echo", inputs: { input } });
const publish = (text: string) => cuecard.publish({ files: { "echo.yaml": `system_prompt: ${text}` }, labels: ["production"] });

await publish("First.");

test("compiles, counts and scans", async () => {
  const { manifest } = await cuecard.compile(ask("Hello"));
  assert.equal(manifest.prompt.name, "echo");
  assert.equal((await cuecard.count({ text: "Hello there" })).tokens, 2);
  assert.equal((await cuecard.scan({ text: "4111 1111 1111 1111" })).findings[0]?.kind, "card");
});

test("runs, and takes feedback", async () => {
  const reply: Reply = await cuecard.run(ask("你好"));
  assert.equal(reply.text, "你好");
  assert.deepEqual((await cuecard.feedback({ call: reply.id, value: 1 })).warnings, []);
});

test("streams, and throws at the end of a broken stream", async () => {
  const stream = cuecard.stream(ask("one\ntwo 三"));
  const reply = stream.reply;
  const texts = [];
  for await (const text of stream) texts.push(text);
  assert.ok(texts.length > 1);
  assert.equal(texts.join(""), (await reply).text);
  await assert.rejects(cuecard.stream(ask("and then break off")).reply, FailedError);
});

test("sends a split only through the methods that return every part", async () => {
  const yaml = "inputs: {rows: files}\nsections: [{from: rows, overflow: split, limit: 1}]";
  const call = { prompt: { main: "p.yaml", files: { "p.yaml": yaml } }, inputs: { rows: [{ name: "r.csv", text: "id\n1\n2\n" }] } };
  assert.equal((await cuecard.runAll(call)).length, 2);
  assert.equal((await cuecard.compileAll(call)).length, 2);
  await assert.rejects(cuecard.run(call), { code: "needs-split" });
});

test("manages versions and labels", async () => {
  const label = { name: "echo", label: "staging" };
  await publish("Second.");
  assert.equal((await cuecard.versions({ name: "echo", limit: 1 })).versions[0]?.version, "2");
  assert.equal((await cuecard.diff({ old: "echo@1", new: "echo@2" })).new.version, "2");
  await cuecard.promote({ ...label, version: "1" });
  await cuecard.promote({ ...label, version: "2" });
  await cuecard.rollback(label);
  assert.equal((await cuecard.show({ prompt: "echo@staging" })).version, "1");
  await cuecard.unlabel(label);
  assert.equal((await cuecard.deprecate({ prompt: "echo@1" })).status, "deprecated");
  assert.equal((await cuecard.archive({ prompt: "echo@1" })).status, "archived");
  assert.equal((await cuecard.prompts()).prompts[0]?.name, "echo");
  assert.ok((await cuecard.log({ name: "echo" })).events.length > 5);
});

test("throws typed errors", async () => {
  await assert.rejects(cuecard.run({ prompt: "none" }), { name: "RefusedError", code: "unknown-prompt", status: 404 });
  await assert.rejects(cuecard.run(ask("status 429")), { name: "FailedError", retryAfter: 7 });
  await assert.rejects(new Cuecard({ baseUrl, apiKey: "wrong" }).prompts(), RefusedError);
  const unreachable = new Cuecard({ apiKey: "key", fetch: () => Promise.reject(new TypeError("fetch failed")) });
  await assert.rejects(unreachable.prompts(), ConnectionError);
  // @ts-expect-error The argument is called `inputs`.
  await assert.rejects(cuecard.run({ prompt: "echo", input: {} }), RefusedError);
});

test("stops when its signal is aborted", async () => {
  await assert.rejects(cuecard.run(ask("sleep 30"), { signal: AbortSignal.timeout(100) }), { name: "TimeoutError" });
  await assert.rejects(cuecard.stream(ask("sleep 30"), { signal: AbortSignal.timeout(100) }).reply, { name: "TimeoutError" });
});
