prompt: |
  inputs: {h: messages}
  sections: [{from: h}]
inputs: |
  h:
    - {role: user, content: [{type: text, text: a, cache_control: {type: ephemeral}, lang: en, annotations: null}]}
    - {role: assistant, tool_calls: [{id: c, type: function, function: {name: f, arguments: "{}", parsed: {}}}]}
    - {role: tool, tool_call_id: c, content: [{type: text, text: b, source: web}]}
expect: ""
