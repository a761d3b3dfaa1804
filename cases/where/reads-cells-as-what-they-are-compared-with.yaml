prompt: |
  inputs: {o: {type: files, trusted: true}, who: {type: string, default: '007'}}
  sections:
    - {id: text, from: o, where: row.customer == who}
    - {id: number, from: o, where: 10 < row.amount <= 500}
    - {id: date, from: o, where: row.date >= "2027-03-01" and not row.paid}
    - {id: list, from: o, where: 'row.order_id | lower in ["a-1"] or row["Amount"] in [1000]'}
inputs: |
  o: o.csv
files:
  o.csv: |
    Order ID;Customer;Amount;Date;Paid
    A-1;007;9;2027/1/5;TRUE
    A-2;7;100.50;2027/2/5;false
    A-3;007;;2027/3/5;yes
    A-4;007;1000;2027/4/5;no
expect: |
  [user]
  Order ID,Customer,Amount,Date,Paid
  [o.csv#row:1] A-1,007,9,2027/1/5,TRUE
  [o.csv#row:3] A-3,007,,2027/3/5,yes
  [o.csv#row:4] A-4,007,1000,2027/4/5,no

  Order ID,Customer,Amount,Date,Paid
  [o.csv#row:2] A-2,7,100.50,2027/2/5,false

  Order ID,Customer,Amount,Date,Paid
  [o.csv#row:4] A-4,007,1000,2027/4/5,no

  Order ID,Customer,Amount,Date,Paid
  [o.csv#row:1] A-1,007,9,2027/1/5,TRUE
  [o.csv#row:4] A-4,007,1000,2027/4/5,no
  = Dropped 1 of text, o.csv#*: Where
  = Dropped 3 of number, o.csv#*: Where
  = Dropped 3 of date, o.csv#*: Where
  = Dropped 2 of list, o.csv#*: Where
