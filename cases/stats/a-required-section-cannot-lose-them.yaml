prompt: |
  inputs: {o: files}
  sections: [{from: o, stats: amount, limit: 1, max_tokens: 20}]
inputs: |
  o: [o.csv]
files:
  o.csv: |
    who,amount
    Ada,1
expect: |
  error[budget-required]: required context exceeds budget: the `stats` of `o` do not fit
    --> prompt.yaml:2:12
  hint: raise `max_tokens`, name fewer columns, or give the section a priority
