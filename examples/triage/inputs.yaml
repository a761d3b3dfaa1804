ticket: I was charged twice for the same kettle.
