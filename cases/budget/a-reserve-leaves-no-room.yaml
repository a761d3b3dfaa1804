prompt: |
  budget: {window: 100, reserve: 100}
  sections: [{text: a}]
expect: |
  error[budget-invalid]: a reserve of 100 tokens leaves no tokens for the request in a context window of 100
  hint: change `budget` in the prompt, or pass `--window` and `--reserve`
