prompt: |
  sections:
    - text: "{{ 'n=' ~ u.n }}"
    - text: "{{ u.n | trim }}"
    - text: "{{ [u] | map(attribute='typo') | join }}"
    - text: "{% if u.age > 3 %}x{% endif %}"
inputs: |
  u: {n: null}
expect: |
  error[template-null]: `'n=' ~ u.n` would print a null
    --> prompt.yaml:2:15
  hint: give it a value, or put `| default("…", true)` after the name that may be null

  error[template-null]: `u.n | trim` would print a null
    --> prompt.yaml:3:15
  hint: give it a value, or put `| default("…", true)` after the name that may be null

  error[template-undefined]: `[u] | map(attribute='typo') | join` uses an undefined value
    --> prompt.yaml:4:15
  hint: check its spelling; if it may be missing, test it with `if` or use `| default(…)`

  error[template-undefined]: `if u.age > 3` uses an undefined value
    --> prompt.yaml:5:15
  hint: check its spelling; if it may be missing, test it with `if` or use `| default(…)`
