prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, where: "row.a > 0 and row.b > 100"}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    i,a,b
    x,1.200,1.200
    y,"3,50",3.50
expect: |
  error[where-failed]: o.csv#row:1: cannot evaluate `row.a > 0 and row.b > 100`: it is unclear whether the separator in "1.200" marks thousands or decimals
    --> prompt.yaml:2:29
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`
