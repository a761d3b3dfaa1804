prompt: |
  inputs: {u: json}
  sections:
    - text: "{{ u.password }} {{ u.order_id }}"
    - text: "{% for key, value in u.items() %}- {{ key }}: {{ value }}\n{% endfor %}"
inputs: |
  u: {password: correcthorse, ssn: '078051120', order_id: '4111111111111111'}
expect: |
  [user]
  [SECRET_D5A70F9E3124] 4111111111111111

  - password: [SECRET_D5A70F9E3124]
  - ssn: [SSN_62DE79072E3A]
  - order_id: 4111111111111111
  = mask secret (password), u 0..12
  = mask secret (password), u 0..12
  = mask ssn (named), u 0..9
  = warning[masked]: replaced by placeholders: 2 secret, 1 ssn, in u
