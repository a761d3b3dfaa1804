prompt: |
  sections:
    - text: |
        {% with a = [1, 2], big = p > 10 %}{{ big }}{% endwith %}
        {% for x in ([1] if p > 10 else [p, '70']) if x < 10 %}{{ x }}{% endfor %}
        {% set a, b = p > 10, p ~ 1 %}{{ a }} {{ b }}
inputs: |
  p: '9'
expect: |
  [user]
  false
  9
  false 91
