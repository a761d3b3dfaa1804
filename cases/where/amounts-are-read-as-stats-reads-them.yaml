prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - {id: over, from: o, where: row.spent > row.budget}
    - {id: debit, from: o, where: row.balance < 0}
    - {id: comma, from: o, where: row.euro | float > 1000}
    - {id: product, from: o, where: 3 * row.rate >= 2.1}
    - {id: day, from: o, where: row.day >= "2027-04-01" and row.type == "CARD"}
inputs: |
  o: o.csv
files:
  o.csv: |
    id,spent,budget,balance,euro,rate,day,type
    A,$95,$100,30.00 DR,1.200,0.7,03/04/2027,"CARD  "
    B,"$1,234.50",$80,400.00 CR,"9,50",0.6,25/03/2027,CARD
    C,(300),$0,$ (5.00),950,0.5,04/03/2027,CARD
expect: |
  [user]
  id,spent,budget,balance,euro,rate,day,type
  [o.csv#row:2] B,"$1,234.50",$80,400.00 CR,"9,50",0.6,25/03/2027,CARD

  id,spent,budget,balance,euro,rate,day,type
  [o.csv#row:1] A,$95,$100,30.00 DR,1.200,0.7,03/04/2027,CARD  
  [o.csv#row:3] C,(300),$0,$ (5.00),950,0.5,04/03/2027,CARD

  id,spent,budget,balance,euro,rate,day,type
  [o.csv#row:1] A,$95,$100,30.00 DR,1.200,0.7,03/04/2027,CARD  

  id,spent,budget,balance,euro,rate,day,type
  [o.csv#row:1] A,$95,$100,30.00 DR,1.200,0.7,03/04/2027,CARD  

  id,spent,budget,balance,euro,rate,day,type
  [o.csv#row:1] A,$95,$100,30.00 DR,1.200,0.7,03/04/2027,CARD  
  = Dropped 2 of over, o.csv#*: Where
  = Dropped 1 of debit, o.csv#*: Where
  = Dropped 2 of comma, o.csv#*: Where
  = Dropped 2 of product, o.csv#*: Where
  = Dropped 2 of day, o.csv#*: Where
