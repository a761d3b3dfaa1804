prompt: |
  inputs: {o: files}
  sections: [{from: o, where: row.customer == "x", min_pieces: 1}, {text: Hi}]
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
  error[min-pieces]: `o` keeps 0 items, but its `min_pieces` is 1 (failed `where`)
    --> prompt.yaml:2:12
  hint: check its inputs, or give it more tokens with `priority`, `max_tokens` or `window`
