model: simulated/model
calls: {text: true}
providers:
  simulated: {api: openai, base_url: "http://ADDRESS"}
models:
  simulated/model: {like: openai/gpt-5.4-mini, price: {input: 0.75, output: 4.5}}
