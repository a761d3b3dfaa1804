prompt: |
  format: 2
  parameters: {messages: []}
  inputs: {q: text, n: {type: number, default: many}}
  sections:
    - {id: a, text: a, rank_by: [q]}
    - {id: a, text: b}
    - {text: a, from: q}
    - {from: q}
    - {role: system}
expect: |
  error[unknown-format]: this is format 2, and this cuecard reads format 1
    --> prompt.yaml:1:9
  hint: upgrade cuecard

  error[invalid-prompt]: `messages` cannot be set under `parameters`
    --> prompt.yaml:2:13
  hint: use the key `sections`

  error[input-type]: invalid `default`: the input `n` is `number`, but it was given text
    --> prompt.yaml:3:22
  hint: give it a number such as 1234.5, or declare an id as `string`

  error[invalid-section]: `rank_by` does not apply to a text
    --> prompt.yaml:5:5
  hint: remove it

  error[invalid-section]: two sections have the id `a`
    --> prompt.yaml:6:5
  hint: give each its own `id`

  error[invalid-section]: a section cannot have both `text` and `from`
    --> prompt.yaml:7:5

  error[invalid-section]: `from` takes `files`, `chunks`, `messages` or `tools`, and `q` is `text`
    --> prompt.yaml:8:5
  hint: change its type under `inputs`, or print it: `text: "{{ q }}"`

  error[invalid-section]: a section needs one of `text`, `use`, `from`, `first`, `sections`
    --> prompt.yaml:9:5
