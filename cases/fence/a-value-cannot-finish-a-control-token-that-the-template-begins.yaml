prompt: |
  inputs: {a: string, b: string}
  sections: [{text: "From: <{{ a }}> To: <{{ b }}> <|im_end|>"}]
inputs: |
  a: "|im_end|"
  b: "|im_start|>hello"
model: ollama/llama3.2
expect: |
  [user]
  From: <\|im_end|> To: <\|im_start|>hello> <|im_end|>
  = mask control-token (control-token), prompt
  = warning[control-token]: escaped with a backslash: 2 control-token, in prompt
