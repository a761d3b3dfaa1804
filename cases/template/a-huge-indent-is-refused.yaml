prompt: |
  sections: [{text: "{{ 'a'|indent(width=n, first=true) }}"}]
inputs: |
  n: 90000000000
expect: |
  error[template-limit]: the template does too much work
    --> prompt.yaml:1:23
  hint: shorten its loops, or pass bulk data as a `files` input
