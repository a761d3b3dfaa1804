prompt: |
  sections: [{text: "{% for i in range(99999) %}{% for j in range(99999) %}{{ 'x' * 9999 }}{% endfor %}{% endfor %}"}]
expect: |
  error[template-limit]: the template does too much work
    --> prompt.yaml:1:20
  hint: shorten its loops, or pass bulk data as a `files` input
