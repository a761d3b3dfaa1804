prompt: |
  inputs: {h: messages}
  sections: [{from: h, priority: 1}]
inputs: |
  h:
    - {role: assistant, content: Welcome}
    - {role: user, content: a, name: ann, id: 7}
    - {role: assistant, content: b, refusal: null, tool_calls: null, provider_data: {reasoning_content: hm}}
    - {role: user, content: [{type: text, text: c}]}
expect: |
  [user] {"name":"ann"}
  a
  [assistant] {"reasoning_content":"hm"}
  b
  [user]
  [{"type":"text","text":"c"}]
  = Dropped 1 of h, h#turn:1: BeforeUserTurn
  = warning[unsent-keys]: messages of `h` have keys that are not sent: `id`
