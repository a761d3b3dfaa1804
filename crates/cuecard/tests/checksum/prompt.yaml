format: 1
model: openai/gpt-5.4-mini
fallback: [anthropic/claude-sonnet-4-5]
parameters: {temperature: 0.2}
budget: {window: 8000, reserve: 500, step: 100}
locale: zh
separator: "\n"
guard: {phone: mask, patterns: [{name: staff-id, regex: 'E\d{8}'}], except: ['\S+@example\.org']}
safety: [Never promise a refund.]
safety_repeat: false
reply: {repairs: 2, system_leak: warn, unsent_citation: refuse}
tools: [{type: function, function: {name: track, parameters: {type: object}}}]
output_format: {type: json, schema: {answer: string, refund: number?}}
inputs:
  question: {type: text, fence: false, guard: {secret: allow}}
  draft: {type: text, verbatim: true, optional: true}
  vip: {type: boolean, default: false, trusted: true}
  history: messages
  orders: files
  examples: chunks
sections:
  - {use: std/identity, with: {role: a guide}, cache: 1h}
  - {id: note, text: "{{ draft }}", when: vip, requires: [notes], order: 1, send: false}
  - {first: [{text: Long.}, {text: Short.}], priority: 10, max_tokens: 50}
  - {from: history, priority: 50, step: 10, tool_results: {max_tokens: 200, keep_last: 2}}
  - id: data
    sections:
      - from: orders
        where: row.amount > 0
        rank_by: [question]
        rank_fields: [note]
        arrange: rank
        stats: [amount]
        omitted: hide
        overflow: truncate
        limit: 20
        min_pieces: 1
      - {from: examples, each: [{role: user, text: "{{ row.text }}"}]}
  - {text: "{{ question }} {{ sections.note }}", separator: " "}
