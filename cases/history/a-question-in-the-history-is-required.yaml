prompt: |
  budget: {window: 20, reserve: 5}
  inputs: {h: messages}
  sections: [{from: h, priority: 1}]
inputs: |
  h: [{role: user, content: one two three four five six seven eight nine ten eleven}]
expect: |
  error[budget-required]: required context exceeds budget: 18 tokens needed, 15 available (h 15, framing 3)
    --> prompt.yaml:3:12
  hint: shorten the required turns of `h` (15 tokens), raise `window`, or lower `reserve` from 5
