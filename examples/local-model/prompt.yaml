# yaml-language-server: $schema=../../docs/prompt.schema.json
name: local-triage
parameters: {temperature: 0}
budget: {reserve: 40}

inputs:
  ticket: string

sections:
  - {role: system, text: You sort support tickets by their topic.}
  - {text: I was charged twice this month.}
  - {role: assistant, text: '{"topic": "billing"}'}
  - {text: My parcel has not arrived.}
  - {role: assistant, text: '{"topic": "delivery"}'}
  - {text: I cannot log in.}
  - {role: assistant, text: '{"topic": "account"}'}
  - {id: ticket, text: "{{ ticket }}"}

output_format:
  schema: {topic: billing|delivery|account}
