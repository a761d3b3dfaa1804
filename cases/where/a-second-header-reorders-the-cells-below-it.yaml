prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - {from: o, where: row.customer == "C-1", stats: price}
inputs: |
  o: [o.csv, o.html]
files:
  o.csv: |
    order,customer,referrer,price
    A-1,C-1,C-9,5
    Price,Order,Referrer,Customer
    7,A-2,C-1,C-2
    9,A-3,C-9,C-1
  o.html: |
    <table><tr><th>customer<th>referrer<th>price<tr><td>C-1<td>C-9<td>5<tr><td>referrer<td>customer<td>price<tr><td>C-1<td>C-2<td>7</table>
expect: |
  [user]
  order,customer,referrer,price
  [o.csv#row:1] A-1,C-1,C-9,5
  [o.csv#row:4] A-3,C-1,C-9,9

  [o.html#table:1]
  customer,referrer,price
  [o.html#table:1/row:1] C-1,C-9,5
  [o.csv#stats] Exact figures over all 2 rows, shown or not:
  price: count 2, sum 14, least 5, greatest 9
  [o.html#table:1/stats] Exact figures over all 1 rows, shown or not:
  price: count 1, sum 5, least 5, greatest 5
  = Dropped 2 of o, o.csv#*: Where
  = Dropped 2 of o, o.html#*: Where
  = warning[second-header]: o.csv: row:2 (line 3) repeats the header; the cells below it are matched to the columns by name
