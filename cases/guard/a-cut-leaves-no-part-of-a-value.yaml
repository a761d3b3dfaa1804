prompt: |
  inputs: {q: {type: text, fence: false}}
  sections: [{text: '{{ q }}', max_tokens: 16, overflow: truncate}]
inputs: |
  q: It is 4111 1111 1111 1111, as I said before, and I have nothing more to add to that.
expect: |
  [user]
  It is [CARD_437CEE5E1AE7][…]
  = Truncated 1 of text, prompt#*: MaxTokens
  = mask card (grouped), q 6..25
  = warning[masked]: replaced by placeholders: 1 card, in q
