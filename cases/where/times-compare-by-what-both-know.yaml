prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.t > '2026-01-02T05:00:00Z'
    - from: o
      where: row.t <= '2026-01-01'
    - from: o
      where: row.t == 'C-1' or row.id == 2
inputs: |
  o: o.csv
files:
  o.csv: |
    id,t
    1,2026-01-01T23:00:00-08:00
    2,2026-01-02T08:00:00+08:00
expect: |
  [user]
  id,t
  [o.csv#row:1] 1,2026-01-01T23:00:00-08:00

  id,t
  [o.csv#row:1] 1,2026-01-01T23:00:00-08:00

  id,t
  [o.csv#row:2] 2,2026-01-02T08:00:00+08:00
  = Dropped 1 of o, o.csv#*: Where
  = Dropped 1 of o-2, o.csv#*: Where
  = Dropped 1 of o-3, o.csv#*: Where
