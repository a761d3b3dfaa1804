prompt: |
  parameters: {tool_choice: {type: function, function: {name: find}}}
  inputs: {t: tools}
  sections: [{text: a}, {from: t, priority: 1, max_tokens: 5}]
inputs: |
  t: [{type: function, function: {name: find}}]
expect: |
  error[missing-tool]: `tool_choice` names `find`, which is not among the tools that are sent
  hint: put it under the prompt's `tools`, which are never dropped
