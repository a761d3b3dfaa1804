prompt: |
  sections: [{text: "{{ q }}"}]
inputs: |
  q: Stop at <|endoftext|> please.
expect: |
  [user]
  Stop at <|endoftext|> please.
