prompt: |
  inputs: {o: {type: files, trusted: true}, who: {type: string, default: '007'}}
  sections:
    - {id: typo, from: o, where: row.custmer != who}
    - {id: number, from: o, where: row.order_id > 5}
    - {id: date, from: o, where: row.date > "05/03/2027"}
inputs: |
  o: [o.csv, a.txt]
files:
  o.csv: |
    Order ID;Customer;Amount;Date;Paid
    A-1;007;9;2027/1/5;TRUE
    A-2;7;100.50;2027/2/5;false
    A-3;007;;2027/3/5;yes
    A-4;007;1000;2027/4/5;no
  a.txt: |
    Prose
expect: |
  error[unknown-column]: o.csv has no column `custmer`
    --> prompt.yaml:3:32
  hint: did you mean `Customer`?

  error[where-failed]: `where` tests rows, and a.txt has none
    --> prompt.yaml:3:32
  hint: it applies to tables, JSON and chunks; give other files their own input

  error[where-failed]: o.csv#row:1: cannot evaluate `row.order_id > 5`: "A-1" is not a number such as 1234.5
    --> prompt.yaml:4:34
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`

  error[where-failed]: `where` tests rows, and a.txt has none
    --> prompt.yaml:4:34
  hint: it applies to tables, JSON and chunks; give other files their own input

  error[where-failed]: o.csv#row:1: cannot evaluate `row.date > "05/03/2027"`: "05/03/2027" is not a date such as 2027-01-31
    --> prompt.yaml:5:32
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`

  error[where-failed]: `where` tests rows, and a.txt has none
    --> prompt.yaml:5:32
  hint: it applies to tables, JSON and chunks; give other files their own input
