examples: [examples.csv]
ticket: I was charged twice for one order. Can I have a refund?
