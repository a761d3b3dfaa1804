prompt: |
  inputs: {found: chunks}
  sections: [{from: found}]
inputs: |
  found: [{text: A, source: a}, {txt: B, source: b}]
expect: |
  error[input-type]: the input `found` is `chunks`, but chunk 2: unknown field `txt`, expected one of `text`, `source`, `locator`, `score`, `fields`, `vector`
    --> prompt.yaml:1:17
  hint: give it a list of maps, each with `text`, `source` and any of `locator`, `score`, `fields` and `vector`
