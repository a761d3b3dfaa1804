prompt: |
  budget: {window: 30, reserve: 10}
  sections:
    - id: rules
      first:
        - {when: expert, text: No rules.}
        - text: "{{ 'Long rules. ' * 20 }}"
        - text: Rules of a middling length.
        - text: Short.
    - text: Go.
inputs: |
  expert: false
expect: |
  [user]
  Rules of a middling length.

  Go.
  = Dropped 1 of rules, prompt#first:1: When
  = Dropped 1 of rules, prompt#first:2: Budget
