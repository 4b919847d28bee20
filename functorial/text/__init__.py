"""Text circuits (DisCoCirc): a wire for each entity of a text, on which its sentences act."""

from functorial.text.grammar import DisCoCirc
from functorial.text.story import Question, Story

__all__ = ["DisCoCirc", "Question", "Story"]
