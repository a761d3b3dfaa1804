# yaml-language-server: $schema=../../docs/prompt.schema.json
# The second step: give it the replies to the requests of prompt.yaml.
name: combine
model: openai/gpt-4o-mini

inputs:
  summaries: chunks

sections:
  - {role: system, text: You merge summaries of a document's parts into one. Keep their locators.}
  - {id: summaries, from: summaries}
  - {id: task, text: Write one summary of the whole document.}
