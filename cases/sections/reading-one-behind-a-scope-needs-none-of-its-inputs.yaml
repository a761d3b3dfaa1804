prompt: |
  sections: [{id: a, requires: adm, text: "A {{ z }}"}, {text: "B{{ sections.a }}"}]
expect: |
  [user]
  B
  = Dropped 1 of a, prompt#*: Scope
