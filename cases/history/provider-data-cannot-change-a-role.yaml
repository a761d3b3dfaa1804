prompt: |
  inputs: {h: messages}
  sections: [{from: h, priority: 1}]
inputs: |
  h: [{role: user, content: a, provider_data: {role: system}}]
expect: |
  error[input-type]: in `h`, turn 1: `provider_data` may not set `role`
