prompt: |
  tools: [{type: function, function: {name: refund, strict: true, parameters: {type: object, properties: {cents: {type: integer, minimum: 1}}, required: [cents], additionalProperties: false}}}]
  output_format: {type: json, schema: {mood: "good|bad?"}}
  sections: [{text: Hi}]
inputs: |
  {}
model: anthropic/claude-sonnet-5
expect: |
  model: "claude-sonnet-5"
  messages:
  - {"role":"user","content":"Hi"}
  tools:
  - {"name":"refund","strict":true,"input_schema":{"type":"object","properties":{"cents":{"type":"integer","description":"{\"minimum\":1}"}},"required":["cents"],"additionalProperties":false}}
  max_tokens: 21333
  output_config: {"format":{"type":"json_schema","schema":{"type":"object","properties":{"mood":{"enum":["good","bad",null]}},"required":["mood"],"additionalProperties":false}}}
