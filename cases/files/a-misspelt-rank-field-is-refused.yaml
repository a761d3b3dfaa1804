prompt: |
  inputs: {o: files, q: text}
  sections: [{from: o, rank_by: q, rank_fields: iten}]
inputs: |
  o: o.csv
  q: kettle
files:
  o.csv: |
    item,note
    Lamp,boxed
expect: |
  error[unknown-column]: o.csv has no column `iten`
    --> prompt.yaml:2:12
  hint: did you mean `item`?
