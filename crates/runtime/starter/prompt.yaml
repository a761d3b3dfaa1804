# yaml-language-server: $schema=prompt.schema.json
name: helpdesk
metadata: {version: 0.1.0}
budget: {window: 4000, reserve: 500}

inputs:
  question: text
  documents: files
  history: {type: messages, optional: true}

safety:
  - Answer only from the documents. If they do not say, say so.

# A section without a priority is required. The others share the room that is left.
sections:
  - id: task
    role: system
    text: You answer questions from staff. Cite the locator of each passage that you use.
  - {id: history, from: history, priority: 50}
  - {id: documents, from: documents, priority: 50, rank_by: [question]}
  - {id: question, text: "{{ question }}"}
