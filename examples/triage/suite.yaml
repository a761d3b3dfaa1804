prompt: prompt.yaml
checks:
  - {type: regex, value: "^(billing|delivery|account|product)$", dimension: format}
  - {type: forbidden-keywords, value: [promise, guarantee]}
cases: tickets.csv
