prompt: |
  inputs: {h: messages}
  sections: [{from: h, priority: 1}]
inputs: |
  h: [{role: user, content: a}, {role: tool, tool_call_id: c9, content: b}]
expect: |
  error[history-tool-pair]: in `h`, turn 2: its `tool_call_id` matches no tool call
  hint: keep a tool call and all its results together
