prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.qty + row.price > 30
    - from: o
      where: row.price is gt 100
    - from: o
      where: row.id + '-' + row.qty == '1-3'
    - from: o
      where: row.open
inputs: |
  o: o.csv
files:
  o.csv: |
    id,qty,price,open
    1,3,9,t
    2,1,200,f
    3,,50,N/A
expect: |
  [user]
  id,qty,price,open
  [o.csv#row:2] 2,1,200,f

  id,qty,price,open
  [o.csv#row:2] 2,1,200,f

  id,qty,price,open
  [o.csv#row:1] 1,3,9,t

  id,qty,price,open
  [o.csv#row:1] 1,3,9,t
  = Dropped 2 of o, o.csv#*: Where
  = Dropped 2 of o-2, o.csv#*: Where
  = Dropped 2 of o-3, o.csv#*: Where
  = Dropped 2 of o-4, o.csv#*: Where
