prompt: |
  inputs: {a: {type: text, trusted: true, prompt: b.yaml}}
  sections: [{text: "{{ a }}"}]
inputs: |
  {}
files:
  b.yaml: |
    sections: [{text: Hi}]
expect: |
  error[invalid-chain]: the input `a` is a model's response, which cannot be `trusted`
    --> prompt.yaml:1:13
  hint: `fence: false` prints it without delimiter tags
