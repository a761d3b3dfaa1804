prompt: |
  sections:
    - text: |
        {% for d in ds if d.p > 100 %}{{ d.p }}{% endfor %}
        {{ ds | selectattr("p", "gt", 100) | list }} {{ "low" if ds[0].p < 10 }}{{ "!" if ds[0].p > 10 }}
        {%- set pair = (ds[0].p ~ "/" ~ 1.5, 2) %} {{- pair[0] -}} .
inputs: |
  ds: [{p: '9'}, {p: '200'}]
expect: |
  [user]
  200
  [{"p":"200"}] low9/1.5.
