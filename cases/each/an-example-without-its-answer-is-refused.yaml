prompt: |
  inputs: {examples: {type: files, trusted: true}}
  sections:
    - from: examples
      each: [{role: user, text: "{{ row.question }}"}, {role: assistant, text: "{{ row.label }}"}]
    - text: Next
inputs: |
  examples: e.csv
files:
  e.csv: |
    question,label
    Where is my parcel?,delivery
    I was charged twice,
expect: |
  error[template-error]: e.csv#row:2: `each` produces an empty assistant message for this row
    --> prompt.yaml:4:78
  hint: fill the row in, or leave it out with `where`, as in `row.answer != ""`
