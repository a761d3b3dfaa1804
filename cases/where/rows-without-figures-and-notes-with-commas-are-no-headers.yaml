prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, where: "row.customer == 'C1'"}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    date,customer,role,amount
    2027-01-02,C1,customer,10
    Draft,Bolt,pending,TBD
    2027-01-04,C1,customer,30
    Generated on 4 Jan, 2027 by Example Bank
expect: |
  [user]
  date,customer,role,amount
  [o.csv#row:1] 2027-01-02,C1,customer,10
  [o.csv#row:3] 2027-01-04,C1,customer,30
  = Dropped 2 of o, o.csv#*: Where
  = warning[footer-rows]: o.csv: row:4 (line 5) starts a footer, which `where` and `stats` leave out
