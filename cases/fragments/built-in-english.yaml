prompt: |
  locale: en
  inputs: {name: string, user: json, tools: tools, now: datetime}
  sections:
    - {use: std/identity, with: {role: a guide, company: Example, tone: warm}}
    - use: std/user-context
    - use: std/tools
    - {use: std/time, with: {timezone: UTC}}
    - text: "{{ name }}"
inputs: |
  {name: Hi, user: {plan: gold, vip: true, age: null}, now: 2027-01-01 09:30, tools: [{type: function, function: {name: find, description: Finds}}]}
expect: |
  [system]
  You are a guide at Example.
  Your tone is warm.

  # About the user
  - plan: gold
  - vip: true

  # Available tools
  - find: Finds

  The current time is 2027-01-01 09:30:00 (UTC).
  [user]
  Hi
  = tool: {"name":"find","description":"Finds"}
