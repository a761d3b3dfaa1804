model: anthropic/claude-haiku-4-5
prompt: |
  inputs: {h: messages}
  sections: [{from: h}]
inputs: |
  h:
    - {role: user, content: Pay it.}
    - role: assistant
      content: Done.
      provider_data:
        anthropic:
          - {type: thinking, thinking: "The card is 4111 1111 1111 1111.", signature: c2ln}
          - {type: redacted_thinking, data: c2ln, note: "card 5555 5555 5555 4444"}
    - {role: user, content: Thanks.}
expect: |
  model: "claude-haiku-4-5"
  messages:
  - {"role":"user","content":"Pay it."}
  - {"role":"assistant","content":[{"type":"thinking","thinking":"The card is 4111 1111 1111 1111.","signature":"c2ln"},{"type":"redacted_thinking","data":"c2ln","note":"card [CARD_EF72154D6371]"},{"type":"text","text":"Done."}]}
  - {"role":"user","content":[{"type":"text","text":"Thanks.","cache_control":{"type":"ephemeral"}}]}
  max_tokens: 21333
  = flag card (named), h#turn:2 reasoning 12..31
  = mask card (named), h#turn:2 note 5..24
  = warning[masked]: replaced by placeholders: 1 card, in h#turn:2
