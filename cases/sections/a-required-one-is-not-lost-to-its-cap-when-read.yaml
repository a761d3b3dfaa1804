prompt: |
  sections:
    - {id: a, send: false, max_tokens: 2, text: one two three}
    - text: "Rules: {{ sections.a }}"
expect: |
  error[budget-required]: required context exceeds budget: `sections.a` exceeds its `max_tokens`, so it is not read in full
    --> prompt.yaml:2:5
  hint: raise `max_tokens`, give the section a priority, or set `overflow: truncate`
