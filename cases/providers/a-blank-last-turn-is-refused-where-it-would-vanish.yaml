prompt: |
  inputs: {history: messages}
  sections: [{from: history}]
inputs: |
  history: [{role: user, content: Hi}, {role: assistant, content: Hello}, {role: user, content: " "}]
model: anthropic/claude-sonnet-4-6
expect: |
  error[empty-request]: the request ends with a blank turn, which claude-sonnet-4-6 does not accept
  hint: remove that turn, or give it text
