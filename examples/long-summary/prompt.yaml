# yaml-language-server: $schema=../../docs/prompt.schema.json
name: long-summary
model: openai/gpt-5.4-mini
budget: {window: 1600, reserve: 300}       # small, so that a short document shows the split

inputs:
  document: files

sections:
  - role: system
    text: You summarise one part of a longer document. Keep every figure and deadline, with its locator.
  - {id: document, from: document, overflow: split}
  - {id: task, text: Summarise this part in at most five bullet points.}
