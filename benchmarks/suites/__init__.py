"""One module for each table name that `benchmarks/run` accepts. Each has a `main` function."""
