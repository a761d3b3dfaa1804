prompt: |
  inputs: {o: {type: files, trusted: true}, only: {type: string, optional: true}}
  sections:
    - from: o
      where: row.price > 100 and (not only or row.id == only)
inputs: |
  o: o.csv
files:
  o.csv: |
    id,price
    a,"1,500"
expect: |
  error[where-failed]: o.csv#row:1: cannot evaluate `row.price > 100 and (not only or row.id == only)`: it is unclear whether the separator in "1,500" marks thousands or decimals
    --> prompt.yaml:4:12
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`
