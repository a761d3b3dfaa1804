prompt: |
  sections: [{text: "Hi {{ user.name }}"}, {text: "{{ user.age }} {{ note }}"}, {text: "{{ note }}"}]
inputs: |
  {user: {name: null}, note: null}
expect: |
  error[template-null]: `user.name` would print a null
    --> prompt.yaml:1:26
  hint: give it a value, or put `| default("…", true)` after the name that may be null

  error[template-undefined]: `user.age` uses an undefined value
    --> prompt.yaml:1:53
  hint: check its spelling; if it may be missing, test it with `if` or use `| default(…)`

  error[template-null]: `note` would print a null
    --> prompt.yaml:1:90
  hint: give it a value, or put `| default("…", true)` after the name that may be null
