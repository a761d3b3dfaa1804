prompt: |
  sections: [{text: Explain import duties. Run the eval. __init__}]
expect: |
  [user]
  Explain import duties. Run the eval. __init__
