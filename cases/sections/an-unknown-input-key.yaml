prompt: |
  inputs:
    q: {type: text, trustd: true}
  sections: [{text: a}]
expect: |
  error[unknown-key]: unknown key `trustd`
    --> prompt.yaml:2:19
  hint: did you mean `trusted`?
