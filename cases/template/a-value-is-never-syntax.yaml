prompt: |
  sections: [{text: "Q: {{ q }} {{ r }}"}]
inputs: |
  {q: "{{ secret }}", r: "{% if x %}"}
expect: |
  [user]
  Q: {{ secret }} {% if x %}
