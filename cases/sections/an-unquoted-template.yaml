prompt: |
  sections:
    - text: {{ q }}
expect: |
  error[invalid-yaml]: expected string scalar
    --> prompt.yaml:2:11
  hint: YAML reads a value that starts with `{` as a map: put the template in quotes
