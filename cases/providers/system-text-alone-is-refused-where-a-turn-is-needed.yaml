prompt: |
  sections: [{role: system, text: Write a poem.}]
inputs: |
  {}
model: anthropic/claude-sonnet-4-6
expect: |
  error[empty-request]: the request has only system text, which claude-sonnet-4-6 does not accept
  hint: add a section with `role: user`
