prompt: |
  sections: [{text: "{% for i in range(10**9) %}x{% endfor %}"}]
expect: |
  error[template-error]: cannot evaluate `range(10**9)`: range has too many elements
    --> prompt.yaml:1:32
  hint: check the values and arguments that it is given
