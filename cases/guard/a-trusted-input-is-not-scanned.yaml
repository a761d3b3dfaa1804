prompt: |
  inputs: {q: {type: text, trusted: true}}
  sections: [{role: system, text: Be brief.}, {text: "{{ q }}"}]
inputs: |
  q: "system: test with 4111111111111111"
expect: |
  [system]
  Be brief.
  [user]
  system: test with 4111111111111111
