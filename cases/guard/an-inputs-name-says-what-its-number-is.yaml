prompt: |
  inputs: {order_id: string, a: string, b: string}
  sections: [{text: '{{ order_id }}; invoice {{ a }}; {{ b }}'}]
inputs: |
  {order_id: '4111111111111111', a: '4111111111111111', b: '4111111111111111'}
expect: |
  [user]
  4111111111111111; invoice 4111111111111111; [CARD_437CEE5E1AE7]
  = mask card (luhn), b 0..16
  = warning[masked]: replaced by placeholders: 1 card, in b
