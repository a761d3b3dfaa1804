prompt: |
  inputs: {q: {type: text, fence: false}}
  sections: [{text: '{{ q }}'}]
inputs: |
  q: "{\"ssn\": [\"178051120\", \"178052133\"], \"password\": [\"Tr0ub4dor-xk29\"]}\nAnn\t4111\t1111\t1111\t1111\t12/27"
expect: |
  [user]
  {"ssn": ["[SSN_9065BADF8328]", "[SSN_897D841156D5]"], "password": ["[SECRET_D1644E635146]"]}
  Ann	[CARD_437CEE5E1AE7]	12/27
  = mask ssn (ssn), q 10..19
  = mask ssn (ssn), q 23..32
  = mask secret (password), q 50..64
  = mask card (grouped), q 72..91
  = warning[masked]: replaced by placeholders: 1 secret, 1 card, 2 ssn, in q
