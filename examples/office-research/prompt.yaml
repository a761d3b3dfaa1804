# yaml-language-server: $schema=../../docs/prompt.schema.json
name: office-research
metadata: {version: 1.0.0}
model: anthropic/claude-sonnet-4-6
budget: {window: 3000, reserve: 600}

inputs:
  reader: json
  region: string
  now: datetime
  question: text
  reports: files
  sales: files

safety:
  - Quote figures exactly as they stand, each with its locator. Do not estimate missing ones.

sections:
  - {use: std/identity, with: {role: a research assistant}}
  - {use: std/user-context, with: {user: "{{ reader }}"}}
  - {id: reports, from: reports, priority: 60, rank_by: [question], max_tokens: 500}
  - id: sales
    from: sales
    priority: 50
    rank_by: [question]
    where: row.region == region and row.month >= "2026-07-01"
    stats: [units]
  # The time changes with every call, so it comes after all that a prefix cache could hold.
  - {use: std/time, role: user}
  - {id: question, text: "{{ question }}"}
