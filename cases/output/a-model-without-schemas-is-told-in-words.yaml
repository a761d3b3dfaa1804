prompt: |
  sections: [{text: a}]
  output_format: {schema: {ok: boolean}}
model: gpt-3.5-turbo
expect: |
  [system]
  Reply only with JSON that matches this JSON Schema: {"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}
  [user]
  a
  = response_format: {"type":"json_object"}
