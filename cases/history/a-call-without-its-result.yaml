prompt: |
  inputs: {h: messages}
  sections: [{from: h, priority: 1}]
inputs: |
  h:
    - {role: user, content: a}
    - {role: assistant, content: null, tool_calls: [{id: c1, type: function, function: {name: run, arguments: "{}"}}]}
    - {role: user, content: b}
expect: |
  error[history-tool-pair]: in `h`, turn 2: the tool call `c1` has no result
  hint: keep a tool call and all its results together
