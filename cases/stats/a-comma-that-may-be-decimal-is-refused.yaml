prompt: |
  inputs: {o: files}
  sections: [{from: o, stats: amount, limit: 1}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    who;amount
    Ada;1,250
    Lin;7
expect: |
  error[stats-failed]: o.csv#row:1: `amount` cannot be summed: it is unclear whether the separator in "1,250" marks thousands or decimals
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`
