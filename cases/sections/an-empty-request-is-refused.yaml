prompt: |
  sections: [{text: "{{ q }}"}]
inputs: |
  q: ""
expect: |
  error[empty-request]: the request has no messages: every section is empty or dropped
  hint: check the inputs, or make a section required by removing its `priority`
