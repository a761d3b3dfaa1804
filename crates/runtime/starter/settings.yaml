# The model for a prompt that names none. `cuecard models` lists the built-in ones.
model: openai/gpt-5.4-mini

# Any other model is described here:
# models:
#   local/qwen3-8b: {window: 32768, max_output: 4096}

# And for `cuecard run`, where its provider is:
# providers:
#   local: {base_url: "http://127.0.0.1:8080/v1"}
