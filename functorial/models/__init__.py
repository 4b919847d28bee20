"""The fitted models that ship with the library, a folder each, and the command that trains them."""
