# The built-in models, in the same format as `models` in cuecard.yaml. docs/models.md explains each key.
# Context windows, output limits, efforts and prices (US dollars per million tokens) are from LiteLLM 1.115's table.
# Where that table gives only the input limit, it is used as the context window, which is conservative.
# Retirement dates are from OpenAI's and Anthropic's SDKs, and otherwise from LiteLLM's `deprecation_date`.

# OpenAI has verified its message framing against billing for these four families only.
openai/gpt-4o:
  retires: 2027-01-14
  window: 128000
  max_output: 16384
  modalities: [text, image]
  tokenizer: o200k_base
  message_overhead: 3
  exact_framing: true
  tools_overhead: 0
  image: {tiles: {base: 85, per_tile: 170}}
  control_tokens: false
  reasoning: {efforts: []}
  price: {input: 2.5, output: 10, cached: 1.25}
openai/gpt-4o-2024-05-13:
  retires: 2026-10-23
  like: openai/gpt-4o
  max_output: 4096
  structured_output: json_object
  price: {input: 5, output: 15}
openai/gpt-4o-mini:
  retires: 2027-01-14
  like: openai/gpt-4o
  image: {tiles: {base: 2833, per_tile: 5667}}
  price: {input: 0.15, output: 0.6, cached: 0.075}
openai/gpt-4-turbo:
  retires: 2026-10-23
  like: openai/gpt-4o
  max_output: 4096
  tokenizer: cl100k_base
  structured_output: json_object
  price: {input: 10, output: 30}
openai/gpt-4:
  retires: 2026-10-23
  like: openai/gpt-4-turbo
  window: 8192
  modalities: [text]
  structured_output: text
  price: {input: 30, output: 60}
openai/gpt-3.5-turbo:
  retires: 2026-10-23
  like: openai/gpt-4-turbo
  window: 16385
  modalities: [text]
  price: {input: 0.5, output: 1.5}
openai/gpt-4-0613:
  retires: 2026-10-23
  like: openai/gpt-4
  price: {input: 30, output: 60}
openai/gpt-3.5-turbo-0125:
  retires: 2026-10-23
  like: openai/gpt-3.5-turbo
  price: {input: 0.5, output: 1.5}

# These use the same tokenizer, with a margin of one token per message.
openai/gpt-4.1:
  retires: 2027-01-14
  like: openai/gpt-4o
  window: 1047576
  max_output: 32768
  message_overhead: 4
  exact_framing: false
  price: {input: 2, output: 8, cached: 0.5}
openai/gpt-4.1-mini:
  retires: 2027-01-14
  like: openai/gpt-4.1
  image: {patches: {budget: 6144, side: 2048, multiplier: 1.62}}
  price: {input: 0.4, output: 1.6, cached: 0.1}
openai/gpt-4.1-nano:
  retires: 2026-10-23
  like: openai/gpt-4.1
  image: {patches: {budget: 6144, side: 2048, multiplier: 2.46}}
  price: {input: 0.1, output: 0.4, cached: 0.025}
openai/o3:
  retires: 2026-12-11
  like: openai/gpt-4.1
  window: 200000
  max_output: 100000
  image: {tiles: {base: 75, per_tile: 150}}
  reasoning: {efforts: [low, medium, high], excludes: [sampling]}
  price: {input: 2, output: 8, cached: 0.5}
openai/o1:
  retires: 2026-10-23
  like: openai/o3
  price: {input: 15, output: 60, cached: 7.5}
openai/o3-mini:
  retires: 2026-10-23
  like: openai/o3
  modalities: [text]
  price: {input: 1.1, output: 4.4, cached: 0.55}
openai/o4-mini:
  retires: 2026-10-23
  like: openai/o3
  image: {patches: {budget: 6144, side: 2048, multiplier: 1.72}}
  price: {input: 1.1, output: 4.4, cached: 0.275}
openai/gpt-5:
  retires: 2026-12-11
  like: openai/gpt-4.1
  window: 272000
  max_output: 128000
  image: {tiles: {base: 70, per_tile: 140}}
  reasoning: {efforts: [minimal, low, medium, high], excludes: [sampling]}
  price: {input: 1.25, output: 10, cached: 0.125}
openai/gpt-5-mini:
  retires: 2026-12-11
  like: openai/gpt-5
  image: {patches: {budget: 6144, side: 2048, multiplier: 1.2}}
  price: {input: 0.25, output: 2, cached: 0.025}
openai/gpt-5-nano:
  retires: 2026-12-11
  like: openai/gpt-5
  image: {patches: {budget: 6144, side: 2048, multiplier: 1.5}}
  price: {input: 0.05, output: 0.4, cached: 0.005}
openai/gpt-5.1:
  retires: 2027-04-01
  like: openai/gpt-5
  reasoning: {efforts: [none, low, medium, high], default: none, excludes: [sampling]}
  price: {input: 1.25, output: 10, cached: 0.125}
openai/gpt-5.2:
  like: openai/gpt-5-mini
  reasoning: {efforts: [none, low, medium, high, xhigh], default: none, excludes: [sampling]}
  price: {input: 1.75, output: 14, cached: 0.175}
openai/gpt-5.4:
  like: openai/gpt-5
  window: 1050000
  image: {patches: {budget: 2500, side: 2048, multiplier: 1.2}}
  reasoning: {efforts: [none, low, medium, high, xhigh], default: none, excludes: [sampling]}
  price: {input: 2.5, output: 15, cached: 0.25, long: {above: 272000, input: 5, output: 22.5}}
openai/gpt-5.4-mini:
  like: openai/gpt-5.4
  window: 272000
  price: {input: 0.75, output: 4.5, cached: 0.075}
openai/gpt-5.4-nano:
  retires: 2027-04-01
  like: openai/gpt-5.4-mini
  price: {input: 0.2, output: 1.25, cached: 0.02}
openai/gpt-5.5:
  like: openai/gpt-5.4
  reasoning: {efforts: [none, low, medium, high, xhigh], excludes: [sampling]}
  price: {input: 5, output: 30, cached: 0.5, long: {above: 272000, input: 10, output: 45}}
openai/gpt-5.6:
  like: openai/gpt-5.4
  window: 922000
  reasoning: {efforts: [none, low, medium, high, xhigh], excludes: [sampling, tools]}
  price: {input: 5, output: 30, cached: 0.5, long: {above: 272000, input: 10, output: 45}}
openai/gpt-5.6-sol:
  like: openai/gpt-5.6
  price: {input: 5, output: 30, cached: 0.5, long: {above: 272000, input: 10, output: 45}}
openai/gpt-5.6-terra:
  like: openai/gpt-5.6
  price: {input: 2, output: 12, cached: 0.2, long: {above: 272000, input: 4, output: 18}}
openai/gpt-5.6-luna:
  like: openai/gpt-5.6
  price: {input: 0.2, output: 1.2, cached: 0.02, long: {above: 272000, input: 0.4, output: 1.8}}

# OpenAI has not said which tokenizer these use.
openai/gpt-6-astra:
  like: openai/gpt-5.6
  margin: 1.15
  image: {patches: {budget: 2500, side: 65535, multiplier: 1.2}}
  reasoning: {efforts: [low, medium, high, xhigh, max], excludes: [sampling, tools]}
  price: {input: 10, output: 50, cached: 1, long: {above: 272000, input: 20, output: 75}}
openai/gpt-6-sol:
  like: openai/gpt-6-astra
  reasoning: {efforts: [none, low, medium, high, xhigh, max], excludes: [sampling, tools]}
  price: {input: 2, output: 10, cached: 0.2, long: {above: 272000, input: 4, output: 15}}
openai/gpt-6-luna:
  like: openai/gpt-6-sol
  price: {input: 0.1, output: 0.5, cached: 0.01, long: {above: 272000, input: 0.2, output: 0.75}}

# Anthropic says that tiktoken counts 15-20% low, and that 4.7 and later need 30% more again.
anthropic/claude-haiku-4-5:
  window: 200000
  max_output: 64000
  modalities: [text, image]
  tokenizer: cl100k_base
  margin: 1.25
  tools_overhead: 588
  image: {claude: {budget: 1568, side: 1568}}
  control_tokens: false
  reasoning: {efforts: []}
  price: {input: 1, output: 5, cached: 0.1}
anthropic/claude-sonnet-4-5:
  retires: 2026-11-30
  like: anthropic/claude-haiku-4-5
  price: {input: 3, output: 15, cached: 0.3}
anthropic/claude-opus-4-5:
  retires: 2027-01-22
  like: anthropic/claude-haiku-4-5
  reasoning: {efforts: [low, medium, high]}
  price: {input: 5, output: 25, cached: 0.5}
anthropic/claude-sonnet-4-6:
  like: anthropic/claude-haiku-4-5
  window: 1000000
  max_output: 128000
  tools_overhead: 589
  reasoning: {efforts: [low, medium, high, max]}
  price: {input: 3, output: 15, cached: 0.3}
anthropic/claude-opus-4-6:
  like: anthropic/claude-sonnet-4-6
  price: {input: 5, output: 25, cached: 0.5}
anthropic/claude-opus-4-7:
  like: anthropic/claude-sonnet-4-6
  margin: 1.65
  tools_overhead: 804
  image: {claude: {budget: 4784, side: 2576}}
  reasoning: {efforts: [low, medium, high, xhigh, max], excludes: [sampling]}
  price: {input: 5, output: 25, cached: 0.5}
anthropic/claude-opus-4-8:
  like: anthropic/claude-opus-4-7
  tools_overhead: 410
  price: {input: 5, output: 25, cached: 0.5}
anthropic/claude-opus-5:
  like: anthropic/claude-opus-4-7
  tools_overhead: 406
  price: {input: 5, output: 25, cached: 0.5}
anthropic/claude-sonnet-5:
  like: anthropic/claude-opus-4-7
  tools_overhead: 474
  price: {input: 2, output: 10, cached: 0.2}
anthropic/claude-fable-5:
  like: anthropic/claude-opus-4-7
  price: {input: 10, output: 50, cached: 1}
anthropic/claude-haiku-5-5:
  like: anthropic/claude-opus-4-7
  price: {input: 0.1, output: 0.5, cached: 0.01, long: {above: 100000, input: 0.5, output: 2.5}}
anthropic/claude-sonnet-5-5:
  like: anthropic/claude-opus-4-7
  price: {input: 2, output: 10, cached: 0.1}
anthropic/claude-opus-5-5:
  like: anthropic/claude-opus-4-7
  price: {input: 4, output: 20, cached: 0.2}

# These have large multilingual vocabularies that are not built in.
gemini/gemini-2.5-flash:
  retires: 2026-12-01
  window: 1048576
  max_output: 65536
  modalities: [text, image]
  tokenizer: estimate_large
  margin: 1.2
  image: gemini_tiles
  control_tokens: false
  price: {input: 0.3, output: 2.5, cached: 0.03}
gemini/gemini-2.5-flash-lite:
  like: gemini/gemini-2.5-flash
  price: {input: 0.1, output: 0.4, cached: 0.01}
gemini/gemini-2.5-pro:
  retires: 2026-12-01
  like: gemini/gemini-2.5-flash
  reasoning: {efforts: [minimal, low, medium, high]}
  price: {input: 1.25, output: 10, cached: 0.125, long: {above: 200000, input: 2.5, output: 15}}
gemini/gemini-3.5-flash:
  like: gemini/gemini-2.5-flash
  image: {flat: 1120}
  reasoning: {efforts: [minimal, low, medium, high]}
  price: {input: 1.5, output: 9, cached: 0.15}
gemini/gemini-3.5-flash-lite:
  like: gemini/gemini-3.5-flash
  price: {input: 0.3, output: 2.5, cached: 0.03}
gemini/gemini-3.1-pro-preview:
  like: gemini/gemini-3.5-flash
  reasoning: {efforts: [low, medium, high]}
  price: {input: 2, output: 12, cached: 0.2, long: {above: 200000, input: 4, output: 18}}
gemini/gemini-3.8-flash:
  like: gemini/gemini-3.5-flash
  reasoning: {efforts: [low, medium, high]}
  price: {input: 0.75, output: 3.75, cached: 0.075}
deepseek/deepseek-chat:
  retires: 2026-07-24
  window: 131072
  max_output: 8192
  tokenizer: estimate_large
  margin: 1.2
  structured_output: json_object
  price: {input: 0.28, output: 0.42, cached: 0.028}
deepseek/deepseek-v4-pro:
  like: deepseek/deepseek-chat
  window: 1000000
  max_output: 393216
  price: {input: 1.32, output: 3.96, cached: 0.044}
dashscope/qwen3.7-max:
  like: deepseek/deepseek-chat
  window: 991808
  max_output: 65536
  price: {input: 2.5, output: 7.5, cached: 0.5}
dashscope/qwen-plus:
  retires: 2027-03-01
  like: dashscope/qwen3.7-max
  window: 997952
  max_output: 32768
dashscope/qwen3-vl-plus:
  retires: 2027-03-01
  like: dashscope/qwen-plus
  window: 260096
  modalities: [text, image]
  image: {grid: 32}
