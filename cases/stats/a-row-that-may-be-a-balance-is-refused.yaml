prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections: [{from: o, stats: amount, limit: 1}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    date,what,amount
    2027-01-02,Deposit,500
    2027-01-09,Final balance,1500
    2027-01-10,Deposit,300
expect: |
  error[stats-failed]: o.csv#row:2: `amount` cannot be summed: the row may be a balance; label it Opening balance or Closing balance if it is one
  hint: save the column as plain numbers such as 1234.5, or leave the row out with `where`
