model: anthropic/claude-haiku-4-5
prompt: |
  inputs: {h: messages}
  sections: [{from: h}]
inputs: |
  h:
    - {role: user, content: Pay it.}
    - role: assistant
      tool_calls: [{id: c, type: function, function: {name: pay, arguments: "{}"}, memo: "card 4111 1111 1111 1111"}]
    - {role: tool, tool_call_id: c, content: Paid.}
expect: ""
