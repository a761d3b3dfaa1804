prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.id == 2 or row.id == 3 or row.id == 4 or row.id == 5 or row.id == 6 or row.id == 7 or row.id == 8 or row.id == 9 or row.id == 10 or row.id == 11 or row.id == 12 or row.id == 13 or row.id == 14 or row.id == 15 or row.id == 16 or row.id == 17 or row.id == 18 or row.id == 19 or row.id == 20 or row.id == 21 or row.id == 22 or row.id == 23 or row.id == 24 or row.id == 25 or row.id == 26 or row.id == 27 or row.id == 28 or row.id == 29 or row.id == 30 or row.id == 31 or row.id == 32 or row.id == 33 or row.id == 34 or row.id == 35 or row.id == 36 or row.id == 37 or row.id == 38 or row.id == 39 or row.id == 40 or row.id == 41 or row.id == 42 or row.id == 43 or row.id == 44 or row.id == 45 or row.id == 46 or row.id == 47 or row.id == 48 or row.id == 49 or row.id == 50 or row.id == 51 or row.id == 52 or row.id == 53 or row.id == 54 or row.id == 55 or row.id == 56 or row.id == 57 or row.id == 58 or row.id == 59 or row.id == 60 or row.id == 61 or row.id == 62 or row.id == 63 or row.id == 64 or row.id == 65 or row.id == 66 or row.id == 67 or row.id == 68 or row.id == 69 or row.id == 70 or row.id == 71 or row.id == 72 or row.id == 73 or row.id == 74 or row.id == 75 or row.id == 76 or row.id == 77 or row.id == 78 or row.id == 79 or row.id == 80 or row.id == 81
inputs: |
  o: [{path: o.csv, separator: ':', header_line: 2}]
files:
  o.csv: |
    x:y
    id:n
    1:a
    81:b
expect: |
  [user]
  id,n
  [o.csv#row:2] 81,b
  = Dropped 1 of o, o.csv#*: Where
  = Dropped 1 of o, o.csv#title: Where
