prompt: |
  inputs: {h: messages}
  sections: [{from: h}]
inputs: |
  h: [{role: assistant, content: Welcome}, {role: user, content: Hi}]
expect: |
  [assistant]
  Welcome
  [user]
  Hi
