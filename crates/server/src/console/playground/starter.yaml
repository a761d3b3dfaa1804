name: my-prompt
model: MODEL
budget: {window: 4000, reserve: 500}

inputs:
  question: text
  documents: files

sections:
  - id: task
    role: system
    text: RULE
  - {id: documents, from: documents, priority: 50, rank_by: [question]}
  - {id: question, text: "{{ question }}"}
