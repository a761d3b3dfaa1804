prompt: |
  sections: [{text: a}]
  output_format: {schema: {ok: boolen}}
expect: |
  error[output-format]: in `output_format`: `ok` has the unknown type `boolen`
    --> prompt.yaml:2:16
  hint: did you mean `boolean`?
