prompt: |
  sections:
    - text: |
        Dear {% if vip %}VIP{% endif %}
        {% if not vip %}Join us.{% endif %}
        {% if vip %}Thank you.{% endif %}
        {% for x in [1, 2] %}- {{ x }}
        {% endfor %}
        End
inputs: |
  vip: true
expect: |
  [user]
  Dear VIP
  Thank you.
  - 1
  - 2
  End
