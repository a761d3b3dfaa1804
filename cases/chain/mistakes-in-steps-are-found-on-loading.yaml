prompt: |
  inputs:
    name: string
    a: {type: text, prompt: step.yaml, with: {topci: name}}
    b: {type: files, prompt: step.yaml}
    c: {type: text, prompt: step.yaml, field: x}
    d: {type: text, prompt: ../outside.yaml}
    e: {type: text, prompt: trusting.yaml}
    f: {type: text, field: x}
  sections: [{text: "{{ a }}"}]
inputs: |
  {}
files:
  step.yaml: |
    inputs: {topic: string}
    sections: [{text: "Write of {{ topic }}."}]
  trusting.yaml: |
    inputs: {name: {type: string, trusted: true}}
    sections: [{text: "{{ name }}"}]
expect: |
  error[invalid-chain]: the input `a` passes `topci`, which `step` does not take
    --> prompt.yaml:3:6
  hint: did you mean `topic`?

  error[invalid-chain]: the input `b` is `files`, which the responses of `step` cannot be converted to
    --> prompt.yaml:4:6
  hint: declare it as `text`, `json` or `chunks`

  error[invalid-chain]: the input `c` has a `field`, but `step` has no `output_format`
    --> prompt.yaml:5:6

  error[invalid-chain]: the input `d` cannot come from `../outside.yaml`: it is outside the prompt's directory
    --> prompt.yaml:6:6

  error[invalid-chain]: the input `e` passes the untrusted `name` to `trusting`, which trusts it
    --> prompt.yaml:7:6
  hint: declare it `trusted: true` in both prompts, or in neither

  error[invalid-chain]: the input `f` has `with` or `field`, but no `prompt`
    --> prompt.yaml:8:6
