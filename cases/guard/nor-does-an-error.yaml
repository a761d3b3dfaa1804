prompt: |
  inputs: {f: files}
  sections: [{from: f, stats: amount}]
inputs: |
  f: a.csv
files:
  a.csv: |
    who,amount
    Ada,1
    Lin,card 4111 1111 1111 1111
expect: |
  error[stats-failed]: a.csv#row:2: `amount` cannot be summed: "card [CARD]" is not a number like the others
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`
