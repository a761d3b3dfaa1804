prompt: |
  inputs:
    q: {type: text, guard: {secret: allow}}
    code: {type: text, verbatim: true}
  sections: [{text: '{{ q }}{{ code }}'}]
inputs: |
  {q: a, code: b}
files:
  cuecard.yaml: |
    guard: {locked: true}
expect: |
  error[guard-locked]: `secret: allow` would loosen a guard policy that is locked
    --> prompt.yaml:2:6
  hint: remove it, or change the policy that has `locked: true`

  error[guard-locked]: `verbatim` would loosen a guard policy that is locked
    --> prompt.yaml:3:9
  hint: remove it, or change the policy that has `locked: true`
