prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.on | default(false) or row.get('on')
    - from: o
      where: (row.a | default(0)) + row.get('b') > 10 or row.b == none
    - from: o
      where: row.b != none and row.a | replace('x', '') * 2 == 6
inputs: |
  o: o.csv
files:
  o.csv: |
    id,on,a,b
    1,false,3,0
    2,yes,1,
expect: |
  [user]
  id,on,a,b
  [o.csv#row:2] 2,yes,1,

  id,on,a,b
  [o.csv#row:2] 2,yes,1,

  id,on,a,b
  [o.csv#row:1] 1,false,3,0
  = Dropped 1 of o, o.csv#*: Where
  = Dropped 1 of o-2, o.csv#*: Where
  = Dropped 1 of o-3, o.csv#*: Where
