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
model: anthropic/claude-sonnet-4-6
expect: |
  model: "claude-sonnet-4-6"
  messages:
  - {"role":"user","content":"Rate it."}
  max_tokens: 21333
  output_config: {"format":{"type":"json_schema","schema":{"type":"object","required":["stars"],"properties":{"stars":{"type":"integer","description":"The rating. {\"minimum\":1,\"maximum\":5}"},"kind":{"const":"review"},"code":{"$ref":"#/$defs/code","description":"A code."}},"$defs":{"code":{"type":"string","description":"{\"pattern\":\"^[A-Z]+$\"}"}},"additionalProperties":false}}}
