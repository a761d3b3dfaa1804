prompt: |
  inputs: {v: json, t: datetime, b: boolean}
  sections: [{text: "{{ v }} | {{ v | tojson }} | {{ t }} | {{ b }} | {{ v.s.upper() }}"}]
inputs: |
  {v: {s: <a&b>, n: [1, null, 中]}, t: "2027-01-01T09:30:00+08:00", b: false}
expect: |
  [user]
  {"s":"<a&b>","n":[1,null,"中"]} | {"s":"<a&b>","n":[1,null,"中"]} | 2027-01-01 09:30:00 | false | <A&B>
