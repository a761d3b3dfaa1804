prompt: |
  sections: [{text: "Hi {{ nmae }}"}]
inputs: |
  name: Ada
expect: |
  error[missing-input]: the input `nmae` is missing
    --> prompt.yaml:1:26
  hint: the call has `name`: is one of the two misspelt?
