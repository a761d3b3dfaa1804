prompt: |
  inputs: {docs: files, q: text}
  sections:
    - text: "{{ q | trim | uper }}"
    - text: "{% include 'x' %}"
    - text: "{{ docs }}"
    - {text: a, when: "{{ q }}"}
    - text: "{{ sections.later }}"
expect: |
  error[template-syntax]: there is no filter `uper`
    --> prompt.yaml:3:26

  error[template-syntax]: syntax error: unknown statement include
    --> prompt.yaml:4:15
  hint: to send `{{`, `{%` or `{#` as text, put it inside `{% raw %}` and `{% endraw %}`

  error[files-in-template]: `docs` is a `files` input, which a template cannot print
    --> prompt.yaml:5:15
  hint: give it a section of its own: `- from: docs`

  error[template-syntax]: syntax error: unexpected `}`, expected `:`
    --> prompt.yaml:6:27
  hint: a condition is a Jinja expression without braces, such as `level > 0 and vip`

  error[unknown-section]: there is no section `later` before this one
    --> prompt.yaml:7:15
  hint: expected one of `text`, `text-2`, `text-3`, `text-4`
