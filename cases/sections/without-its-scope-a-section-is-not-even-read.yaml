prompt: |
  inputs: {pay: files, level: number}
  sections:
    - {from: pay, requires: [hr]}
    - {id: level, text: "Level {{ level }}", requires: hr}
    - text: Hello.
inputs: |
  pay: [missing.csv]
expect: |
  [user]
  Hello.
  = Dropped 1 of pay, pay#*: Scope
  = Dropped 1 of level, prompt#*: Scope
