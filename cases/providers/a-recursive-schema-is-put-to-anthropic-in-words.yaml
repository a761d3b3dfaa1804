prompt: |
  sections: [{text: Draw the tree.}]
  output_format:
    json_schema: {type: object, properties: {children: {type: array, items: {$ref: "#"}}}}
inputs: |
  {}
model: anthropic/claude-sonnet-4-6
expect: |
  model: "claude-sonnet-4-6"
  system: "Reply only with JSON that matches this JSON Schema: {\"type\":\"object\",\"properties\":{\"children\":{\"type\":\"array\",\"items\":{\"$ref\":\"#\"}}}}"
  messages:
  - {"role":"user","content":"Draw the tree."}
  max_tokens: 21333
