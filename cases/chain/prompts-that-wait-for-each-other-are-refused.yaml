prompt: |
  inputs: {a: {type: text, prompt: b.yaml}}
  sections: [{text: "{{ a }}"}]
inputs: |
  {}
files:
  b.yaml: |
    inputs: {b: {type: text, prompt: prompt.yaml}}
    sections: [{text: "{{ b }}"}]
expect: |
  error[chain-cycle]: the chain is a cycle: prompt.yaml → b.yaml → prompt.yaml
    --> b.yaml:1:13
  hint: a step can use only the results of earlier ones
