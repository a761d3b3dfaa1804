# yaml-language-server: $schema=../../docs/prompt.schema.json
name: triage
metadata: {description: Sends a support ticket to the right team., tags: [tickets]}
suite: suite.yaml
model: openai/gpt-5.4-mini
parameters: {temperature: 0}
budget: {window: 2000, reserve: 40}

inputs:
  ticket: text

sections:
  - id: task
    role: system
    text: |
      Say who should take this ticket.
  - {id: ticket, text: "{{ ticket }}"}
