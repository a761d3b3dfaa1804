prompt: |
  inputs: {profile: {type: json, optional: true}}
  sections:
    - first: [{when: not profile, text: Hello guest}, {text: "Hello {{ profile.name }}"}]
expect: |
  [user]
  Hello guest
