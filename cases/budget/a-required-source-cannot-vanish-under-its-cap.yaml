prompt: |
  inputs: {o: files}
  sections: [{from: o, max_tokens: 5}, {text: Summarise it.}]
inputs: |
  o: a.txt
files:
  a.txt: |
    Some words.
expect: |
  error[budget-required]: required context exceeds budget: no item of `o` fits in its `max_tokens` of 5
    --> prompt.yaml:2:12
  hint: raise `max_tokens`, give the section a priority, or set `overflow: truncate`
