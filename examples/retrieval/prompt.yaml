# yaml-language-server: $schema=../../docs/prompt.schema.json
name: retrieval
model: openai/gpt-5.4-mini
budget: {window: 2000, reserve: 400}

inputs:
  team: {type: string, trusted: true}
  question: text
  question_vector: vector          # from the model that embedded the chunks
  found: chunks

sections:
  - role: system
    text: Answer from the documents alone, and cite each one that you use by its locator.
  - id: found
    from: found
    priority: 50
    where: row.audience in ["everyone", team]
    rank_by: [question, question_vector]   # words and meaning together
    limit: 3
    arrange: reverse-rank                  # the best match next to the question
    omitted: hide
  - {id: question, text: "{{ question }}"}
