# yaml-language-server: $schema=../../docs/prompt.schema.json
# A chain: `cuecard run` first gets a reply to each request of prompt.yaml.
name: combine
model: openai/gpt-5.4-mini

inputs:
  summaries: {type: chunks, prompt: prompt.yaml}

sections:
  - {role: system, text: You merge summaries of a document's parts into one. Keep their locators.}
  - {id: summaries, from: summaries}
  - {id: task, text: Write one summary of the whole document.}
