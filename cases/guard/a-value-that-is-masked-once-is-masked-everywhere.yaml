prompt: |
  inputs: {history: messages}
  sections: [{from: history}]
inputs: |
  history:
    - {role: user, content: "SSN: 536221847, card 4111111111111111"}
    - {role: assistant, content: "Noted 536221847 under ref 4111111111111111-01."}
    - {role: user, content: Thanks.}
expect: |
  [user]
  SSN: [SSN_22EC546E422B], card [CARD_437CEE5E1AE7]
  [assistant]
  Noted [SSN_22EC546E422B] under ref [CARD_437CEE5E1AE7]-01.
  [user]
  Thanks.
  = mask ssn (ssn), history#turn:1 5..14
  = mask card (named), history#turn:1 21..37
  = mask ssn (repeat), history#turn:2 6..15
  = mask card (repeat), history#turn:2 26..42
  = warning[masked]: replaced by placeholders: 2 card, 2 ssn, in history#turn:1, history#turn:2
