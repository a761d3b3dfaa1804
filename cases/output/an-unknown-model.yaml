prompt: |
  sections: [{text: a}]
model: openai/gpt4o
expect: |
  error[unknown-model]: unknown model `openai/gpt4o`
  hint: did you mean `openai/gpt-4o`? If not, choose one from `cuecard models`, run `cuecard models update`, or describe it in cuecard.yaml:
  models:
    openai/gpt4o: {window: TOKENS, max_output: TOKENS, modalities: [text]}
