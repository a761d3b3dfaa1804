prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, stats: amount, limit: 1}]
inputs: |
  o: [below-total.csv, undated.csv, names.csv]
files:
  below-total.csv: |
    item,amount
    Rent,800
    Food,120
    Fuel,60
    Total,980
    Count,3
    Max,800
  undated.csv: |
    date,what,amount
    2027-01-02,Tea,-4
    2027-01-03,Pay,200
    Current balance,,696
  names.csv: |
    date,what,amount
    2027-01-02,FILMS,9.99
    2027-01-03,TOTAL GYM,9.99
    2027-01-04,Balance on completion,80
expect: |
  [user]
  item,amount
  [below-total.csv#row:1] Rent,800
  (1 of 6 rows shown; do not count or total them.)
  (1 of 3 files shown; the rest are left out.)
  [below-total.csv#stats] Exact figures over all 3 rows, shown or not (total rows left out: 3):
  amount: count 3, sum 980, least 60, greatest 800
  [undated.csv#stats] Exact figures over all 2 rows, shown or not (total rows left out: 1):
  amount: count 2, sum 196, least -4, greatest 200
  [names.csv#stats] Exact figures over all 3 rows, shown or not:
  amount: count 3, sum 99.98, least 9.99, greatest 80
  = Dropped 5 of o, below-total.csv#row:2-6: Limit
  = Dropped 3 of o, undated.csv#row:1-3: Limit
  = Dropped 3 of o, names.csv#row:1-3: Limit
  = warning[partial-source]: below-total.csv: 1 of 6 rows are sent (over `limit`)
  = warning[source-dropped]: undated.csv: none of it is sent (over `limit`)
  = warning[source-dropped]: names.csv: none of it is sent (over `limit`)
