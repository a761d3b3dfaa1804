prompt: |
  sections: [{text: "Hi {{ user.name }}"}, {text: "{{ user.age }} {{ note }}"}, {text: "{{ note }}"}]
inputs: |
  {user: {name: null}, note: null}
expect: |
  error[template-null]: `user.name` is null, which cannot be printed
    --> prompt.yaml:1:26
  hint: give it a value, or write `user.name | default("…", true)`

  error[template-undefined]: `user.age` uses a value that is not there
    --> prompt.yaml:1:53
  hint: check its spelling; if it may be missing, test it with `if` or use `| default(…)`

  error[template-null]: `note` is null, which cannot be printed
    --> prompt.yaml:1:90
  hint: give it a value, or write `note | default("…", true)`
