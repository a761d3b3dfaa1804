prompt: |
  budget: {window: 30, reserve: 5}
  inputs: {h: messages, name: string}
  sections: [{from: h, priority: 1}, {text: 'Call them {{ name }}.'}]
inputs: |
  {name: Ada, h: [{role: user, content: one two three four five six seven eight nine ten eleven}]}
expect: |
  error[budget-required]: required context exceeds budget: 26 tokens needed, 25 available (h 15, text 4, framing 7)
    --> prompt.yaml:3:12
  hint: shorten the required turns of `h` (15 tokens), raise `window`, or lower `reserve` from 5
