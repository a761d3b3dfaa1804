prompt: |
  sections: [{text: a}]
  output_format: {type: json, json_schema: {type: object, properties: {a: {type: string}}}}
expect: |
  [user]
  a
  = response_format: {"type":"json_schema","json_schema":{"name":"reply","strict":false,"schema":{"type":"object","properties":{"a":{"type":"string"}}}}}
