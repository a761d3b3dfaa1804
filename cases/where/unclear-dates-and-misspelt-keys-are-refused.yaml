prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.d >= '01/01/2026'
    - from: o
      where: row.acl.levl != 'secret'
inputs: |
  o: o.jsonl
files:
  o.jsonl: |
    {"d": "12/30/2025", "acl": {"level": "secret"}}
expect: |
  error[where-failed]: o.jsonl#row:1: cannot evaluate `row.d >= '01/01/2026'`: "01/01/2026" is not a date such as 2027-01-31
    --> prompt.yaml:4:12
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`

  error[unknown-column]: o.jsonl has no column `acl.levl`
    --> prompt.yaml:6:12
  hint: check its spelling; if every row may lack it, add `| default(…)`
