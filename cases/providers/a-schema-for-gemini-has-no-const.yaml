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
model: gemini/gemini-3.5-flash
expect: |
  contents:
  - {"role":"user","parts":[{"text":"Rate it."}]}
  generationConfig: {"maxOutputTokens":32768,"responseMimeType":"application/json","responseJsonSchema":{"type":"object","required":["stars"],"properties":{"stars":{"type":"integer","minimum":1,"maximum":5,"description":"The rating."},"kind":{"enum":["review"]},"code":{"$ref":"#/$defs/code"}},"$defs":{"code":{"type":"string","description":"{\"pattern\":\"^[A-Z]+$\"}"}}}}
