prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, where: "row.customer == 'C1'"}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    customer,referrer,q1
    C1,C9,10
    referrer,client,q2
    C1,C2,999
expect: |
  error[where-failed]: o.csv#row:2 (line 3): `where` cannot tell which value is in which column: the row looks like a second header with different columns
    --> prompt.yaml:2:29
  hint: save each table as a file of its own, or give both the same column names
