prompt: |
  guard: {patterns: [{name: id, regex: 'E(\d'}]}
  sections: [{text: Hi}]
inputs: |
  {}
expect: |
  error[invalid-yaml]: invalid regular expression: unclosed group
    --> prompt.yaml:1:38
