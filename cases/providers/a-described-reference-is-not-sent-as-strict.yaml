prompt: |
  output_format:
    type: json
    json_schema: {type: object, properties: {mood: {$ref: "#/$defs/Mood", description: Overall}}, required: [mood], additionalProperties: false, $defs: {Mood: {enum: [good, bad]}}}
  sections: [{text: Hi}]
inputs: |
  {}
model: openai/gpt-4o
expect: |
  [user]
  Hi
  = response_format: {"type":"json_schema","json_schema":{"name":"reply","strict":false,"schema":{"type":"object","properties":{"mood":{"$ref":"#/$defs/Mood","description":"Overall"}},"required":["mood"],"additionalProperties":false,"$defs":{"Mood":{"enum":["good","bad"]}}}}}
