prompt: |
  sections: [{first: [{use: std/identity}]}, {text: Hi}]
expect: |
  [system]
  You are a helpful assistant.
  [user]
  Hi
