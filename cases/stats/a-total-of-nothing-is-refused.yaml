prompt: |
  inputs: {o: files}
  sections: [{from: o, stats: amount, limit: 1}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    who,amount
    Ada,1
    Total,90
    Lin,2
expect: |
  error[stats-failed]: o.csv#row:2: `amount` cannot be summed: the row is called a total, but is not the sum of the rows beside it
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`
