prompt: |
  parameters: {reasoning_effort: none, user: u1}
  sections: [{text: Hi}]
inputs: |
  {}
model: gemini/gemini-2.5-flash
expect: |
  contents:
  - {"role":"user","parts":[{"text":"Hi"}]}
  generationConfig: {"maxOutputTokens":32768,"thinkingConfig":{"thinkingBudget":0}}
  = warning[unsent-keys]: gemini-2.5-flash does not support `user`
