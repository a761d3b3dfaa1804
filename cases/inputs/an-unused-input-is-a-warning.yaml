prompt: |
  inputs: {spare: {type: string, optional: true}}
  sections: [{text: Hi}]
inputs: |
  other: 1
expect: |
  [user]
  Hi
  = warning[unused-input]: the input `spare` is declared but nothing reads it
  = warning[unused-input]: the prompt has no input `other`
