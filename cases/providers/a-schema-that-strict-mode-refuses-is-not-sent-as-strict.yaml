prompt: |
  sections: [{text: Hi}]
  output_format:
    json_schema: {type: object, additionalProperties: false, required: [a], properties: {a: {type: array, uniqueItems: true, items: {type: string}}}}
inputs: |
  {}
expect: |
  [user]
  Hi
  = response_format: {"type":"json_schema","json_schema":{"name":"reply","strict":false,"schema":{"type":"object","additionalProperties":false,"required":["a"],"properties":{"a":{"type":"array","uniqueItems":true,"items":{"type":"string"}}}}}}
