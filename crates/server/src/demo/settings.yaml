model: simulated/model
calls: {text: true}
providers:
  simulated: {api: openai, base_url: "http://ADDRESS"}
models:
  simulated/model: {like: openai/gpt-4o, price: {input: 2.5, output: 10}}
