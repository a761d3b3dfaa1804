prompt: |
  inputs: {data: {type: json, trusted: true}}
  sections: [{text: "{{ data }}"}]
inputs: |
  data: {quoted: ".inf", hash: 12e4567}
expect: |
  [user]
  {"quoted":".inf","hash":"12e4567"}
