prompt: |
  parameters: {temperature: 0}
  sections: [{text: Hi}]
inputs: |
  {}
model: openai/gpt-5.4
expect: |
  [user]
  Hi
  = temperature: 0
