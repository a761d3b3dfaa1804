# yaml-language-server: $schema=../../docs/prompt.schema.json
name: classify
model: openai/gpt-5.4-mini
budget: {window: 2000, reserve: 200}

inputs:
  ticket: text

sections:
  - {role: system, text: Name the team that should take the ticket.}
  - {id: ticket, text: "{{ ticket }}"}

output_format:
  schema: {team: billing|delivery|account|product}
