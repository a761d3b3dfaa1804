prompt: |
  inputs: {a: number, b: boolean, c: text, d: datetime, e: string, f: tools}
  sections: [{text: "{{ a }}{{ b }}{{ c }}{{ d }}{{ e }}"}]
inputs: |
  {a: many, b: yes, c: [x], d: 01/02/2027, f: [{name: x}]}
expect: |
  error[input-type]: the input `a` is `number`, but it was given text
    --> prompt.yaml:1:13
  hint: give it a number such as 1234.5, or declare an id as `string`

  error[input-type]: the input `b` is `boolean`, but it was given text
    --> prompt.yaml:1:24
  hint: give it `true` or `false`

  error[input-type]: the input `c` is `text`, but it was given a list
    --> prompt.yaml:1:36
  hint: give it text, in quotes

  error[input-type]: the input `d` is `datetime`, but its text is not an unambiguous date
    --> prompt.yaml:1:45
  hint: write it as 2027-01-31T09:30:00

  error[missing-input]: the input `e` is missing
    --> prompt.yaml:1:58
  hint: pass it in `--inputs`, or as `--set e=…`

  error[input-type]: the input `f` is `tools`, but a tool has the shape {type: function, function: {name, description, parameters}}
    --> prompt.yaml:1:69
