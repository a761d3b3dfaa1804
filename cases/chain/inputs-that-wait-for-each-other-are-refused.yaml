prompt: |
  inputs:
    a: {type: text, prompt: step.yaml, with: {topic: b}}
    b: {type: text, prompt: step.yaml, with: {topic: a}}
  sections: [{text: "{{ a }}"}]
inputs: |
  {}
files:
  step.yaml: |
    inputs: {topic: string}
    sections: [{text: "Write of {{ topic }}."}]
expect: |
  error[chain-cycle]: the chain is a cycle: a → b → a
    --> prompt.yaml:2:6
  hint: a step can use only the results of earlier ones
