prompt: |
  inputs: {o: files}
  sections: [{from: o, stats: amount, limit: 1}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    who,amount
    Ada,$1
    Lin,€2
expect: |
  error[stats-failed]: o.csv#row:2: `amount` cannot be summed: "€2" is in a different unit from the values above it
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`
