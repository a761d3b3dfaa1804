prompt: |
  inputs: {o: {type: files, trusted: true}, user: json}
  sections:
    - from: o
      where: row.owner == user.id or row.owner == user.name or row.owner in user.teams or row.n == 3
    - from: o
      where: row.owner == none or row.owner == ''
    - from: o
      where: not row.get('deleted') and row.n in [1, '2']
inputs: |
  {o: o.json, user: {id: null, name: '', teams: [null, '']}}
files:
  o.json: |
    [{"n": 1, "owner": null}, {"n": 2, "owner": ""}, {"n": 3, "owner": "C1"}]
expect: |
  [user]
  [o.json#$[2]] {"n":3,"owner":"C1"}

  [o.json#$[0]] {"n":1,"owner":null}
  [o.json#$[1]] {"n":2,"owner":""}

  [o.json#$[0]] {"n":1,"owner":null}
  [o.json#$[1]] {"n":2,"owner":""}
  = Dropped 2 of o, o.json#*: Where
  = Dropped 1 of o-2, o.json#*: Where
  = Dropped 1 of o-3, o.json#*: Where
