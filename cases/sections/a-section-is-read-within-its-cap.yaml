prompt: |
  sections:
    - {id: a, send: false, max_tokens: 5, overflow: truncate, text: one two three four five six}
    - {id: b, send: false, max_tokens: 3, first: [{text: one two three four}, {text: short}]}
    - text: "{{ sections.a }} / {{ sections.b }}"
expect: |
  [user]
  one two three four […] / short
  = warning[section-cut]: `sections.a` exceeds its `max_tokens`, so it is not read in full
