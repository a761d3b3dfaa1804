prompt: |
  sections: [{text: Hi}]
  output_format: {json_schema: {type: array}}
inputs: |
  {}
expect: |
  [system]
  Reply only with JSON that matches this JSON Schema: {"type":"array"}
  [user]
  Hi
