prompt: |
  inputs: {draft: {type: text, prompt: steps/draft.yaml}}
  sections: [{text: "Polish {{ draft }}"}]
inputs: |
  topic: tea
files:
  steps/draft.yaml: |
    inputs: {topic: string}
    sections: [{text: "Write of {{ topic }}."}]
expect: |
  error[missing-input]: the input `draft` is missing
    --> prompt.yaml:1:17
  hint: it is another prompt's response: run the prompt, or give the input a placeholder value
