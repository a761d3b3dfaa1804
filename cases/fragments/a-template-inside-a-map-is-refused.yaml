prompt: |
  sections: [{use: std/user-context, with: {user: {name: "{{ name }}"}}}]
expect: |
  error[invalid-section]: a template inside a list or map is not rendered
    --> prompt.yaml:1:49
  hint: make the whole argument one expression: `user: "{{ {'name': name} }}"`
