prompt: |
  inputs:
    q: txt
  sections: [{text: a}]
expect: |
  error[invalid-value]: unknown value `txt`
    --> prompt.yaml:2:3
  hint: did you mean `text`?
