prompt: |
  inputs: {f: {type: files, fence: false}}
  sections: [{from: f, each: [{text: '{{ row.tracking }} {{ row.paid_with }}'}]}]
inputs: |
  f: a.csv
files:
  a.csv: |
    tracking,paid_with
    4111111111111111,5555555555554444
expect: |
  [user]
  4111111111111111 [CARD_EF72154D6371]
  = mask card (luhn), a.csv#row:1 0..16
  = warning[masked]: replaced by placeholders: 1 card, in a.csv#row:1
