prompt: |
  safety: ["Refund at most {{ most }}."]
  safety_repeat: false
  sections: [{text: Hi}]
inputs: |
  most: 50
expect: |
  [system]
  # Safety rules
  1. Refund at most 50.
  [user]
  Hi
