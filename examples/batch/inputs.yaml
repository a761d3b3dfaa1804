ticket: I was charged twice.
