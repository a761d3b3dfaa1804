prompt: |
  parameters: {temperature: 0, top_k: 5}
  sections: [{text: a}]
  output_format:
    schema: {mood: good|bad?, n: integer?, tags: [string], who: {name: string}}
expect: |
  [user]
  a
  = response_format: {"type":"json_schema","json_schema":{"name":"reply","strict":true,"schema":{"type":"object","properties":{"mood":{"type":["string","null"],"enum":["good","bad",null]},"n":{"type":["integer","null"]},"tags":{"type":"array","items":{"type":"string"}},"who":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"],"additionalProperties":false}},"required":["mood","n","tags","who"],"additionalProperties":false}}}
  = temperature: 0
  = top_k: 5
