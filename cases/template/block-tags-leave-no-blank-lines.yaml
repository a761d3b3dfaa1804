prompt: |
  inputs: {role: string, is_vip: boolean, orders: json}
  sections:
    - text: |
        你是{{role}}。
        {% if is_vip %}
        这位客户是VIP。
        {% endif %}
        订单：
        {% for order in orders %}
        - {{order.id}}：¥{{order.amount}}
        {% endfor %}
        请回答。
inputs: |
  {role: 客服, is_vip: false, orders: [{id: A1, amount: 299}, {id: A2, amount: 15.5}]}
expect: |
  [user]
  你是客服。
  订单：
  - A1：¥299
  - A2：¥15.5
  请回答。
