prompt: |
  sections:
    - text: |
        Reply {} if unsure, else {"a":{"b":1}}. Topic: {{ topic }}
inputs: |
  topic: tea
expect: |
  [user]
  Reply {} if unsure, else {"a":{"b":1}}. Topic: tea
