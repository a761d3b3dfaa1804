prompt: |
  locale: zh
  inputs: {name: string, user: json, tools: tools, now: datetime}
  sections:
    - {use: std/identity, with: {role: 向导, company: 示例公司, tone: 亲切}}
    - use: std/user-context
    - use: std/tools
    - {use: std/time, with: {timezone: UTC}}
    - text: "{{ name }}"
inputs: |
  {name: Hi, user: {plan: gold, vip: true, age: null}, now: 2027-01-01 09:30, tools: [{type: function, function: {name: find, description: Finds}}]}
expect: |
  [system]
  你是示例公司的向导。
  你的语气：亲切。

  # 用户信息
  - plan：gold
  - vip：是

  # 可用工具
  - find：Finds

  当前时间：2027-01-01 09:30:00（UTC）。
  [user]
  Hi
  = tool: {"name":"find","description":"Finds"}
