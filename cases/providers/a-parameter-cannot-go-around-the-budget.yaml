prompt: |
  parameters: {anthropic: {system: More text}, gemini: 3}
  reply: {repairs: 9}
  sections: [{text: Hi}]
inputs: |
  {}
expect: |
  error[invalid-prompt]: `system` cannot be set under `parameters`
    --> prompt.yaml:1:13
  hint: use the key `sections`

  error[invalid-prompt]: `gemini` under `parameters` is not a map
    --> prompt.yaml:1:13
  hint: it contains the parameters that are sent only to this API

  error[invalid-prompt]: `repairs` is at most 3
    --> prompt.yaml:2:8
