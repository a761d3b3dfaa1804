prompt: |
  parameters: {tool_choice: auto}
  inputs: {t: tools}
  sections: [{text: a}, {from: t, priority: 1, max_tokens: 5}]
inputs: |
  t: [{type: function, function: {name: find}}]
expect: |
  [user]
  a
  = Dropped 1 of t, t#tool:find: MaxTokens
