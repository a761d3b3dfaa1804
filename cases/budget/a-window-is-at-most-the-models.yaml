prompt: |
  budget: {window: 9000}
  sections: [{text: a}]
model: gpt-4
expect: |
  [user]
  a
  = warning[window-reduced]: openai/gpt-4 has a context window of 8,192 tokens, which is used instead of 9,000
