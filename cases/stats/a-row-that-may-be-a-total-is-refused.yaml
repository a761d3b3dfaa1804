prompt: |
  inputs: {o: {type: files, trusted: true}, p: files, q: files}
  sections: 
    - {from: o, stats: amount}
    - {from: p, stats: amount}
    - {from: q, stats: amount}
inputs: |
  o: o.csv
  p: p.csv
  q: q.csv
files:
  o.csv: |
    region,amount
    East,100
    West,200
    Total with unlisted regions,450
  p.csv: |
    item,amount
    Rent,900
    Power,60
    Water,40
    March,1000
  q.csv: |
    date,details,amount,balance
    2026-03-02,Fuel,-60,940
    2026-03-03,-8,932
expect: |
  error[stats-failed]: o.csv#row:3: `amount` cannot be summed: the row is called a total, but is not the sum of the rows beside it
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`

  error[stats-failed]: p.csv#row:4: `amount` cannot be summed: the row may be a total of the other rows; label it Total if it is one
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`

  error[stats-failed]: q.csv#row:2: `amount` cannot be summed: the row has fewer cells than the header, so this one may be another column's
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`
