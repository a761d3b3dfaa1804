ticket: My order has not been delivered.
