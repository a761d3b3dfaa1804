prompt: |
  separator: "\n---\n"
  sections:
    - {text: last, order: 9}
    - {role: system, text: one}
    - {id: blank, role: user, text: "{% if false %}x{% endif %}"}
    - {role: system, text: two}
    - {text: three}
    - {text: four, separator: " "}
expect: |
  [system]
  one
  ---
  two
  [user]
  three four
  ---
  last
  = Dropped 1 of blank, prompt#*: Empty
