prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.status != 'private'
inputs: |
  o: [envelope.json, columns.json]
files:
  envelope.json: |
    {"response": {"status": "ok", "orders": [{"status": "private"}]}}
  columns.json: |
    {"status": {"0": "open", "1": "private"}}
expect: |
  error[where-failed]: envelope.json: it is unclear what a row is, since both `$.response` and the objects in a list inside it have a key that `where` tests
  hint: give the rows as a JSON list, or as JSON Lines

  error[where-failed]: columns.json#$: cannot evaluate `row.status != 'private'`: a list or a map cannot equal "private"; test it with `in`
    --> prompt.yaml:4:12
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`
