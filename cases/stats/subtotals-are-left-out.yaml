prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, stats: amount, limit: 1}]
inputs: |
  o: [some.csv, bare.csv, rounded.csv, all.csv, chance.csv]
files:
  some.csv: |
    item,amount
    Tax,5
    Food,10
    Fuel,20
    Total variable,30
    Rent,100
    Power,50
    Total fixed,150
    Total,185
  bare.csv: |
    group,item,amount
    A,Nuts,10
    A,Bolts,20
    ,,30
    B,Glue,5
    B,Tape,7
    ,,12
    ,,42
  rounded.csv: |
    item,amount
    Rent,33
    Power,33
    Water,33
    Total expenses,100
  all.csv: |
    site,amount
    North,120
    South,80
    All sites,200
  chance.csv: |
    who,amount
    Ada,10
    Lin,20
    Bob,30
expect: |
  [user]
  item,amount
  [some.csv#row:1] Tax,5
  (1 of 8 rows shown; do not count or total them.)
  (1 of 5 files shown; the rest are left out.)
  [some.csv#stats] Exact figures over all 5 rows, shown or not (total rows left out: 3):
  amount: count 5, sum 185, least 5, greatest 100
  [bare.csv#stats] Exact figures over all 4 rows, shown or not (total rows left out: 3):
  amount: count 4, sum 42, least 5, greatest 20
  [rounded.csv#stats] Exact figures over all 3 rows, shown or not (total rows left out: 1):
  amount: count 3, sum 99, least 33, greatest 33
  [all.csv#stats] Exact figures over all 2 rows, shown or not (total rows left out: 1):
  amount: count 2, sum 200, least 80, greatest 120
  [chance.csv#stats] Exact figures over all 3 rows, shown or not:
  amount: count 3, sum 60, least 10, greatest 30
  = Dropped 7 of o, some.csv#row:2-8: Limit
  = Dropped 7 of o, bare.csv#row:1-7: Limit
  = Dropped 4 of o, rounded.csv#row:1-4: Limit
  = Dropped 3 of o, all.csv#row:1-3: Limit
  = Dropped 3 of o, chance.csv#row:1-3: Limit
  = warning[total-row]: some.csv: row:8 (line 9) is a total; it is read as data
  = warning[partial-source]: some.csv: 1 of 8 rows are sent (over `limit`)
  = warning[source-dropped]: bare.csv: none of it is sent (over `limit`)
  = warning[source-dropped]: rounded.csv: none of it is sent (over `limit`)
  = warning[source-dropped]: all.csv: none of it is sent (over `limit`)
  = warning[source-dropped]: chance.csv: none of it is sent (over `limit`)
