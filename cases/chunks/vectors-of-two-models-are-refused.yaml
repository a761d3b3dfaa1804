prompt: |
  inputs: {found: chunks, v: vector}
  sections: [{from: found, rank_by: v}]
inputs: |
  v: [1, 0, 0]
  found: [{text: A, source: faq, vector: [0, 1]}]
expect: |
  error[invalid-vector]: the query and faq#chunk:1: the vectors differ in dimensions: 3 and 2
  hint: embed both with one model
