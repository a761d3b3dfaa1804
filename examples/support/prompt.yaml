# yaml-language-server: $schema=../../docs/prompt.schema.json
name: support
metadata: {version: 2.3.1, author: support-team, tags: [complaints]}
model: openai/gpt-5.4-mini
parameters: {temperature: 0}
budget: {window: 8000, reserve: 500}

inputs:
  company: {type: string, trusted: true}
  customer: {type: string, trusted: true}
  vip: {type: boolean, default: false}
  question: text
  history: messages
  policy: files
  orders: files
  photo: {type: files, optional: true}

safety:
  - Never refund more than the order's price.
  - Never discuss another customer's orders.

sections:
  - id: identity
    role: system
    text: |
      You answer complaints for {{ company }}, in the language that the customer writes in.
      Cite the policy section and the order row that you rely on, by their locators.
  - {id: vip, role: system, when: vip, use: fragments/vip.yaml}
  - {id: history, from: history, priority: 50, max_tokens: 800}
  - {id: policy, from: policy, priority: 50, rank_by: [question], limit: 3}
  # The order's id is only in the first turn, which is not sent. Ranking still sees it.
  - id: orders
    from: orders
    priority: 50
    rank_by: [question, history]
    where: row.customer == customer
    min_pieces: 1
  - {id: photo, from: photo, priority: 90}
  - {id: question, role: user, text: "{{ question }}"}

output_format:
  type: json
  schema:
    sentiment: positive|neutral|negative|angry
    resolution: string
    escalation_needed: boolean
