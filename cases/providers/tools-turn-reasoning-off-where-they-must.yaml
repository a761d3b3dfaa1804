prompt: |
  parameters: {temperature: 0}
  tools: [{type: function, function: {name: refund, strict: true, parameters: {type: object, properties: {cents: {type: integer, minimum: 1}}, required: [cents], additionalProperties: false}}}]
  sections: [{text: Hi}]
inputs: |
  {}
model: openai/gpt-5.6
expect: |
  [user]
  Hi
  = tool: {"name":"refund","strict":true,"parameters":{"type":"object","properties":{"cents":{"type":"integer","minimum":1}},"required":["cents"],"additionalProperties":false}}
  = temperature: 0
  = reasoning_effort: "none"
  = warning[effort-changed]: gpt-5.6 is sent the `reasoning_effort` "none", because it does not support tools with reasoning
