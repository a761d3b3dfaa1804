prompt: |
  budget: {window: 100, reserve: 20}
  safety: [Be safe.]
  sections:
    - {id: policy, text: "{{ 'word ' * 61 }}"}
    - {id: extra, text: a, priority: 1}
expect: |
  error[budget-required]: required context exceeds budget: 95 tokens needed, 80 available (policy 62, safety_repeat 13, safety 9, framing 11)
    --> prompt.yaml:4:5
  hint: shorten `policy` (62 tokens), give it a priority, raise `window`, or lower `reserve` from 20
