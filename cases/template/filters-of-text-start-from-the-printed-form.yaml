prompt: |
  locale: zh
  sections:
    - text: "{{ u.b ~ u.l }} {{ u.l | join('+') }} {{ u.s | truncate(9, true, '…', 0) }} {{ u.s | trim('o') | indent(2, first=true) }} {{ u.l | tojson(1) | length }}"
inputs: |
  u: {b: true, l: [a, false], s: one two three four}
expect: |
  [user]
  是["a",false] a+否 one two …   ne two three four 16
