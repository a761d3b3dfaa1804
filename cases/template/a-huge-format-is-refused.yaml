prompt: |
  sections: [{text: "{{ '{:>90000000000}'.format(1) }}"}]
inputs: |
  {}
expect: |
  error[template-limit]: the template does too much work
    --> prompt.yaml:1:40
  hint: shorten its loops, or pass bulk data as a `files` input
