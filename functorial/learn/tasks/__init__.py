"""The tasks: what the examples, the head and the loss are."""
