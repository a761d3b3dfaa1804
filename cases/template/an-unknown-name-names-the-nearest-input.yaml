prompt: |
  inputs: {name: string}
  sections:
    - text: |
        Welcome.
        Hi {{ nmae }}
inputs: |
  name: Ada
expect: |
  error[undeclared-input]: `nmae` is not an input
    --> prompt.yaml:5:13
  hint: did you mean `name`?

  warning[unused-input]: the input `name` is declared but nothing reads it
    --> prompt.yaml:1:16
  hint: use it, or remove it
