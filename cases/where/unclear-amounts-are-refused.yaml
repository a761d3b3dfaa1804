prompt: |
  inputs: {o: {type: files, trusted: true}}
  sections:
    - {from: o, where: row.a > row.b}
inputs: |
  o: [point.csv, units.csv, kilos.csv, credit.csv]
files:
  point.csv: |
    a,b
    1.200,1000
    950,1000
  units.csv: |
    a,b
    $95,€80
  kilos.csv: |
    a,b
    9 kg,12 kg
  credit.csv: |
    a,b
    20.00 CR,0
    5.00,0
expect: |
  error[where-failed]: point.csv#row:1: cannot evaluate `row.a > row.b`: it is unclear whether the separator in "1.200" marks thousands or decimals
    --> prompt.yaml:3:22
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`

  error[where-failed]: units.csv#row:1: cannot evaluate `row.a > row.b`: "$95" and "€80" are in different units
    --> prompt.yaml:3:22
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`

  error[where-failed]: kilos.csv#row:1: cannot evaluate `row.a > row.b`: "9 kg" is not a number such as 1234.5
    --> prompt.yaml:3:22
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`

  error[where-failed]: credit.csv#row:1: cannot evaluate `row.a > row.b`: it is unclear whether "20.00 CR" should be added to or subtracted from the amounts without CR
    --> prompt.yaml:3:22
  hint: save the column in a plain form, or clean it in `where`, as in `row.price | replace(',', '') > 100`
