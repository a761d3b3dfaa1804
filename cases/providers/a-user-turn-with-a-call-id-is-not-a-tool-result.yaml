model: anthropic/claude-haiku-4-5
prompt: |
  inputs: {h: messages}
  sections: [{from: h}]
inputs: |
  h:
    - {role: user, content: Where is my order?, tool_call_id: call_1}
expect: |
  model: "claude-haiku-4-5"
  messages:
  - {"role":"user","content":[{"type":"text","text":"Where is my order?","cache_control":{"type":"ephemeral"}}]}
  max_tokens: 21333
  = warning[unsent-keys]: messages of `h` have keys that are not sent: `tool_call_id`
