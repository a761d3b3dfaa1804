prompt: |
  sections: [{use: a.yaml}]
files:
  a.yaml: |
    use: b.yaml
  b.yaml: |
    use: ./a.yaml
expect: |
  error[fragment-cycle]: a fragment uses itself: a.yaml → b.yaml → a.yaml
    --> b.yaml:1:6
