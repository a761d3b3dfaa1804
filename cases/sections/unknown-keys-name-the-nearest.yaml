prompt: |
  sections:
    - text: a
      priorty: 5
expect: |
  error[unknown-key]: unknown key `priorty`
    --> prompt.yaml:3:5
  hint: did you mean `priority`?
