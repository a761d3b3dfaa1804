prompt: |
  budget: {reserve: 500}
  parameters: {thinking: {type: enabled, budget_tokens: 2000}}
  sections: [{text: Hi}]
inputs: |
  {}
model: anthropic/claude-sonnet-4-6
expect: |
  error[budget-invalid]: the request has a `budget_tokens` that is not less than its reserve, which claude-sonnet-4-6 does not accept
  hint: raise `reserve`: thinking counts as part of the response
