prompt: |
  inputs: {user_profile: {type: json, optional: true}}
  sections:
    - {id: above, when: user_profile.vip_level > 0, text: a}
    - {id: below, when: user_profile.vip_level < 3, text: b}
    - {id: tags, when: user_profile.tags | length > 0, text: c}
    - {id: guest, when: not user_profile, text: Hello guest.}
expect: |
  [user]
  Hello guest.
  = Dropped 1 of above, prompt#*: When
  = Dropped 1 of below, prompt#*: When
  = Dropped 1 of tags, prompt#*: When
