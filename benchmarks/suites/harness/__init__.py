"""Code that the suites share to run and time cuecard."""
