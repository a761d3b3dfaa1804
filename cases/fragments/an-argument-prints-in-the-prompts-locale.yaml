prompt: |
  locale: zh
  sections: [{use: a.md, with: {x: "{{ '会员：' ~ vip }}"}}]
inputs: |
  vip: true
files:
  a.md: |
    {{ x }}
expect: |
  [user]
  会员：是
