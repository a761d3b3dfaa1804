# For `llama-server -c 1024 --jinja` on its usual port. The tokenizer is downloaded once.
model: llamacpp/smollm2
models:
  llamacpp/smollm2:
    window: 1024
    tokenizer: HuggingFaceTB/SmolLM2-135M-Instruct
