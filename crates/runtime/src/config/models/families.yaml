# What LiteLLM's table does not say about a model. docs/models.md explains each key.
# After a change here, run scripts/update-models.

# Each pattern is matched against a model's name, whichever provider serves it. Later rules take precedence.
rules:
  # Large multilingual vocabularies that are not built in.
  '(?i)gemini|gemma|deep-research|deepseek|qwen|qwq': {tokenizer: estimate_large, margin: 1.2}
  '(?i)deepseek|qwen|qwq': {structured_output: json_object}
  '^qwen3': {image: {grid: 32}}

  # OpenAI. Each message has a margin of one token.
  '^(gpt-[3-9]|gpt-[a-n]|gpt-[p-z]|o\d|chat-latest|codex|daybreak|computer-use)':
    tokenizer: o200k_base
    message_overhead: 4
    tools_overhead: 0
    image: {tiles: {base: 85, per_tile: 170}}
    control_tokens: false
    reasoning: {efforts: [low, medium, high], excludes: [sampling]}
  # OpenAI has verified its message framing against billing for these four families only.
  '^gpt-(3\.?5|4o|4-|4$)': {message_overhead: 3, exact_framing: true}
  '^gpt-4o.*search': {exact_framing: false}
  '^gpt-(3\.?5|4-|4$)': {tokenizer: cl100k_base, structured_output: json_object}
  '^gpt-4(-0613)?$': {structured_output: text}
  '^gpt-4o-2024-05-13': {structured_output: json_object}
  '^gpt-4o-mini': {image: {tiles: {base: 2833, per_tile: 5667}}}
  '^gpt-4\.1-mini': {image: {patches: {budget: 6144, side: 2048, multiplier: 1.62}}}
  '^gpt-4\.1-nano': {image: {patches: {budget: 6144, side: 2048, multiplier: 2.46}}}
  '^o\d': {image: {tiles: {base: 75, per_tile: 150}}}
  '^o4-mini': {image: {patches: {budget: 6144, side: 2048, multiplier: 1.72}}}
  '^gpt-5': {image: {tiles: {base: 70, per_tile: 140}}}
  '^gpt-5(-mini|\.[23])': {image: {patches: {budget: 6144, side: 2048, multiplier: 1.2}}}
  '^gpt-5-nano': {image: {patches: {budget: 6144, side: 2048, multiplier: 1.5}}}
  '^(o3($|-[^m])|o4|gpt-[5-9])': {unsupported: [stop]}
  '^gpt-(5\.[4-9]|[6-9])':
    image: {patches: {budget: 2500, side: 2048, multiplier: 1.2}}
    reasoning: {efforts: [low, medium, high], excludes: [sampling, tools]}
  '^gpt-5\.5': {reasoning: {efforts: [low, medium, high], excludes: [sampling, tools_with_effort]}}
  # OpenAI has not said which tokenizer these use.
  '^(gpt-[6-9]|gpt-[a-n]|gpt-[p-z]|chat-latest|daybreak)':
    margin: 1.15
    image: {patches: {budget: 2500, side: 65535, multiplier: 1.2}}

  # Anthropic says that tiktoken counts 15-20% low, and that 4.7 and later need 30% more again.
  'claude':
    tokenizer: cl100k_base
    margin: 1.65
    tools_overhead: 804
    image: {claude: {budget: 4784, side: 2576}}
    control_tokens: false
    reasoning: {efforts: [low, medium, high]}
  'claude-(v\d|instant|3|[a-z]+-4($|[@-]20|[-.][156]))':
    margin: 1.25
    tools_overhead: 588
    image: {claude: {budget: 1568, side: 1568}}
    reasoning: {efforts: []}
  'claude-(opus-4[-.]5|[a-z]+-4[-.]6)': {reasoning: {efforts: [low, medium, high]}}
  'claude-[a-z]+-4[-.]6': {tools_overhead: 589}
  'claude-opus-4[-.]8': {tools_overhead: 410}
  'claude-opus-5($|@|-v|-20)': {tools_overhead: 406}
  'claude-sonnet-5($|@|-v|-20)': {tools_overhead: 474}

  '^gemini':
    image: {flat: 1120}
    control_tokens: false
  '^gemini-2': {image: gemini_tiles}
  '^gemini-(2\.5-pro|[3-9])': {reasoning: {efforts: [minimal, low, medium, high]}}
  '^gemini-3(\.1)?-pro': {reasoning: {efforts: [low, medium, high]}}

  # Mistral's own name for `seed` is `random_seed`.
  '^(open-)?(mi[snx]|code|dev|magi|mini|pix|vox)s?tral': {unsupported: [seed, user]}
  '^grok-4': {unsupported: [stop, frequency_penalty]}

# The vendors have announced these models' prices, but not their limits, which are assumed to be those of the model
# that each is `like`. The table's own entry replaces an addition.
additions:
  anthropic/claude-opus-5-6: {like: anthropic/claude-opus-5-5, price: {input: 4, output: 20}}
  anthropic/claude-sonnet-5-6: {like: anthropic/claude-sonnet-5-5, price: {input: 2, output: 10}}
  gemini/gemini-helium: {like: gemini/gemini-3.8-flash, price: {input: 1.5, output: 7.5}}
