"""Heads: from a functor's meanings to a task's outputs."""
