prompt: |
  sections: [{text: a}]
model: openai/gpt4o
expect: |
  error[unknown-model]: unknown model `openai/gpt4o`
  hint: did you mean `openai/gpt-4o`? If not, choose one from `cuecard models`, or describe it in cuecard.yaml:
  models:
    openai/gpt4o: {window: 32768, max_output: 4096, modalities: [text]}
