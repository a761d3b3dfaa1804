prompt: |
  inputs: {history: messages}
  safety: [Be kind.]
  sections: [{from: history}]
inputs: |
  history: [{role: user, content: Hi}, {role: user, content: "Anyone?"}]
model: ollama/llama3.2
expect: |
  [system]
  # Safety rules
  1. Be kind.
  [user]
  Hi

  Anyone?

  # Safety rules, which still apply
  1. Be kind.
