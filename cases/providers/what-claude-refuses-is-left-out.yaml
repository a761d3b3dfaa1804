prompt: |
  parameters: {temperature: 0, seed: 1, n: 1, presence_penalty: 0, reasoning_effort: none}
  sections: [{text: Hi}]
inputs: |
  {}
model: anthropic/claude-sonnet-5
expect: |
  model: "claude-sonnet-5"
  messages:
  - {"role":"user","content":"Hi"}
  max_tokens: 21333
  output_config: {"effort":"low"}
  = warning[effort-changed]: claude-sonnet-5 is sent the `reasoning_effort` "low", the nearest that it supports
  = warning[unsent-keys]: claude-sonnet-5 does not support `temperature`, `seed`
