# yaml-language-server: $schema=../../docs/prompt.schema.json
name: few-shot
model: openai/gpt-5.4-mini
budget: {window: 1000, reserve: 20}

inputs:
  examples: {type: files, trusted: true}   # the author's own, so they are not fenced
  ticket: text

sections:
  - role: system
    text: "Name the team that should take the ticket: billing, delivery, account or product."
  - id: examples
    from: examples
    priority: 50
    rank_by: [ticket]
    rank_fields: [ticket]          # not the answers
    limit: 3
    arrange: reverse-rank
    each:
      - {role: user, text: "{{ row.ticket }}"}
      - {role: assistant, text: "{{ row.team }}"}
  - {id: ticket, text: "{{ ticket }}"}
