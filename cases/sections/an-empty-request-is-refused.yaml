prompt: |
  sections: [{text: "{{ q }}"}]
inputs: |
  q: ""
expect: |
  error[empty-request]: the request has no messages (`text`: empty)
  hint: check the inputs, or add a section that is always sent
