prompt: |
  inputs: {orders: files}
  sections: [{from: orders, stats: [amount]}]
inputs: |
  orders: [o.csv]
files:
  o.csv: |
    id,amount,qty
    a,1,200.50,3
    b,5,1
    c,7,2
expect: |
  error[stats-failed]: o.csv#row:1: `amount` cannot be summed: the row has more cells than the header, so this one may be another column's
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`
