prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, where: "row.customer == 'C1'"}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    customer,referrer,amount
    C1,C9,10
    C2,C8,20
    C3,C8,5

    referrer,customer,amount,note
    C1,C2,30,x
    C7,C1,30,x
expect: |
  error[where-failed]: o.csv#row:4 (line 6): `where` cannot tell which value is in which column: the row looks like a second header with different columns
    --> prompt.yaml:2:29
  hint: save each table as a file of its own, or give both the same column names
