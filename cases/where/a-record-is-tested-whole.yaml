prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - from: o
      where: row.status != 'private'
inputs: |
  o: [map.json, envelope.json, one.json, none.json]
files:
  map.json: |
    {"a": {"status": "open", "items": [{"sku": "x"}]}, "b": {"status": "private", "notes": [{"text": "SECRET"}]}}
  envelope.json: |
    {"ok": true, "data": [{"status": "open"}, {"status": "private"}]}
  one.json: |
    {"status": "private", "owner": {"status": "open"}, "notes": [{"text": "SECRET"}]}
  none.json: |
    {"data": [], "total": 0}
expect: |
  [user]
  [map.json#$.a] {"status":"open","items":[{"sku":"x"}]}

  [envelope.json#$.data[0]] {"status":"open"}
  = Dropped 1 of o, map.json#*: Where
  = Dropped 2 of o, envelope.json#*: Where
  = Dropped 1 of o, one.json#*: Where
  = Dropped 2 of o, none.json#*: Where
  = warning[no-rows]: one.json: no row passes `where`
  = warning[no-rows]: none.json: no row passes `where`
