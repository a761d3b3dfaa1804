prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.id == 2
inputs: |
  o: o.csv
files:
  o.csv: |
    Export
    key,m
    1,SECRET

    id,n,x
    2,b,c
expect: |
  [user]
  Export
  id,n,x
  [o.csv#row:1] 2,b,c
  = Dropped 2 of o, o.csv#title: Where
  = warning[title-rows]: o.csv: line 5 is the header; the text above it is kept as a title (`header_line` overrides this)
