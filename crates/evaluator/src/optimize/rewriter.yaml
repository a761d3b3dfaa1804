# The optimiser's meta-prompt. The text to rewrite is the author's own. The failures are chunks, so that they are
# fenced as documents, and so that the budget sends as many as fit.
inputs:
  text: {type: text, trusted: true}
  rest: {type: json, trusted: true, default: []}
  rules: {type: json, trusted: true, default: []}
  problems: {type: json, trusted: true, default: []}
  failures: {type: chunks, optional: true}
sections:
  - role: system
    text: |
      You improve the instructions that are given to a language model. Rewrite the text that you are shown:
      - Clarity: say plainly what the task is, and remove what is vague.
      - Format: say exactly what a reply must look like, and what it must leave out.
      - Constraints: state the limits and the hard cases that the failures show, as general rules.
      - Safety: keep each prohibition word for word, and add one where a failure shows harm.
      Keep its language, its facts, and every placeholder and tag in braces. Add no placeholder.
      Reply with the new text alone: no greeting, no comment, no quotes around it.
  - when: rest
    priority: 10
    max_tokens: 2000
    overflow: truncate
    text: |
      The model is also given these parts, which stay as they are:
      {% for part in rest %}
      {{ part }}
      {% endfor %}
  - {from: failures, priority: 20, max_tokens: 3000, omitted: hide}
  - when: problems
    text: |
      Known problems:
      {% for problem in problems %}
      - {{ problem }}
      {% endfor %}
  - when: rules
    text: |
      These sentences must stay word for word:
      {% for rule in rules %}
      - {{ rule }}
      {% endfor %}
  - text: |
      <text>
      {{ text }}
      </text>
      Write the improved text now.
