prompt: |
  inputs: {f: {type: files, fence: false}}
  sections: [{from: f, limit: 1, stats: ssn, each: [{text: '{{ row.text }}'}]}]
inputs: |
  f: u.csv
files:
  u.csv: |
    name,password,ssn,order_id
    Ada,correcthorse,078051120,4111111111111111
    Lin,batterystaple,219099999,4111111111111112
expect: |
  [user]
  Ada,[SECRET_D5A70F9E3124],[SSN_62DE79072E3A],4111111111111111
  (1 of 2 rows shown; do not count or total them.)
  [u.csv#stats] Exact figures over all 2 rows, shown or not:
  ssn: count 2
  = Dropped 1 of f, u.csv#row:2: Limit
  = mask secret (password), u.csv#row:1 4..16
  = mask ssn (named), u.csv#row:1 17..26
  = warning[partial-source]: u.csv: 1 of 2 rows are sent (over `limit`)
  = warning[masked]: replaced by placeholders: 1 secret, 1 ssn, in u.csv#row:1
