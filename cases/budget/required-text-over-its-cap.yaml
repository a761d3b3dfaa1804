prompt: |
  sections: [{id: a, text: one two three, max_tokens: 2}]
expect: |
  error[budget-required]: required context exceeds budget: `a` needs 3 tokens, and its `max_tokens` is 2
    --> prompt.yaml:1:12
  hint: raise `max_tokens`, give the section a priority, or set `overflow: truncate`
