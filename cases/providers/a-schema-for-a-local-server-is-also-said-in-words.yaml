prompt: |
  sections: [{text: Rate it.}]
  output_format:
    json_schema:
      type: object
      required: [stars]
      properties:
        stars: {type: integer, minimum: 1, maximum: 5, description: The rating.}
        kind: {const: review}
        code: {$ref: "#/$defs/code", description: A code.}
      $defs: {code: {type: string, pattern: "^[A-Z]+$"}}
inputs: |
  {}
model: ollama/llama3.2
expect: |
  [system]
  Reply only with JSON that matches this JSON Schema: {"type":"object","required":["stars"],"properties":{"stars":{"type":"integer","minimum":1,"maximum":5,"description":"The rating."},"kind":{"const":"review"},"code":{"$ref":"#/$defs/code","description":"A code."}},"$defs":{"code":{"type":"string","pattern":"^[A-Z]+$"}}}
  [user]
  Rate it.
  = response_format: {"type":"json_schema","json_schema":{"name":"reply","strict":false,"schema":{"type":"object","required":["stars"],"properties":{"stars":{"type":"integer","minimum":1,"maximum":5,"description":"The rating."},"kind":{"const":"review"},"code":{"$ref":"#/$defs/code","description":"A code."}},"$defs":{"code":{"type":"string","pattern":"^[A-Z]+$"}}}}}
