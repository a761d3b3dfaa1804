prompt: |
  inputs: {examples: {type: files, trusted: true}, q: {type: text, fence: false}}
  sections:
    - from: examples
      rank_by: q
      limit: 2
      arrange: reverse-rank
      each: [{role: user, text: "{{ row.question }}"}, {role: assistant, text: "{{ row.label }}"}]
    - text: "{{ q }}"
inputs: |
  examples: e.csv
  q: 我的包裹 parcel 什么时候到
files:
  e.csv: |
    question,label
    Where is my parcel?,delivery
    I was charged twice,billing
    包裹什么时候到？,delivery
expect: |
  [user]
  Where is my parcel?
  [assistant]
  delivery
  [user]
  包裹什么时候到？
  [assistant]
  delivery
  [user]
  我的包裹 parcel 什么时候到
  = Dropped 1 of examples, e.csv#row:2: Limit
  = warning[partial-source]: e.csv: 2 of 3 rows are sent (over `limit`)
