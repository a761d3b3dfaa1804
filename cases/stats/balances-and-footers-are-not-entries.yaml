prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, stats: amount, limit: 1}]
inputs: |
  o: [bank.csv, dated.csv]
files:
  bank.csv: |
    Date,Details,Amount
    2026-03-02,Fuel,61.20-
    2026-03-03,TOTAL ENERGIES,(8.00)
    2026-03-04,Refund,5.00

    End of period,,935.80
    Downloaded on 2026-04-01
  dated.csv: |
    Date,Details,Amount
    2026-03-01,Opening balance,1000
    2026-03-02,New Balance,-60
    2026-03-03,Balance transfer,-40
    2026-03-31,Closing balance,900
expect: |
  [user]
  Date,Details,Amount
  [bank.csv#row:1] 2026-03-02,Fuel,61.20-
  (1 of 5 parts shown; do not count or total them.)
  (1 of 2 files shown; the rest are left out.)
  [bank.csv#stats] Exact figures over all 3 rows, shown or not:
  amount: count 3, sum -64.20, least -61.20, greatest 5.00
  [dated.csv#stats] Exact figures over all 2 rows, shown or not (total rows left out: 2):
  amount: count 2, sum -100, least -60, greatest -40
  = Dropped 4 of o, bank.csv#row:2-5: Limit
  = Dropped 4 of o, dated.csv#row:1-4: Limit
  = warning[footer-rows]: bank.csv: row:4 (line 6) starts a footer, which `where` and `stats` leave out
  = warning[partial-source]: bank.csv: 1 of 5 parts are sent (over `limit`)
  = warning[source-dropped]: dated.csv: none of it is sent (over `limit`)
