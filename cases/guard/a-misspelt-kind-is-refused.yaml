prompt: |
  guard: {secrets: allow}
  sections: [{text: Hi}]
inputs: |
  {}
expect: |
  error[unknown-key]: unknown key `secrets`
    --> prompt.yaml:1:9
  hint: did you mean `secret`?
