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
  SSN: [SSN_1778], card [CARD_9BBE]
  [assistant]
  Noted [SSN_1778] under ref [CARD_9BBE]-01.
  [user]
  Thanks.
  = mask ssn (ssn), history#turn:1 5..14
  = mask card (named), history#turn:1 21..37
  = mask ssn (repeat), history#turn:2 6..15
  = mask card (repeat), history#turn:2 26..42
  = warning[masked]: replaced by placeholders: 2 card, 2 ssn, in history#turn:1, history#turn:2
