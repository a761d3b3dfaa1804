model: anthropic/claude-haiku-4-5
prompt: |
  inputs: {h: messages}
  sections: [{from: h}]
inputs: |
  h:
    - {role: user, content: Where is my order?, tool_call_id: call_1}
expect: ""
