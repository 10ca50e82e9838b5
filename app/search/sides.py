"""Showing one side of a short turn, where the question is about one speaker and room is short."""

from collections.abc import Set
from functools import lru_cache

from app.text.layout import GAP, speaker_before
from app.text.terms import terms

_REPLY = "\nAssistant: "
_name_terms = lru_cache(1_000)(terms)


def named_side(turn: str, words: Set[str]) -> str:
    """The side whose speaker these words name. Where they name both or neither, the whole turn."""
    said, _, reply = turn.partition(_REPLY)
    first = not words.isdisjoint(_name_terms(speaker_before(said.removeprefix("User: "))))
    second = not words.isdisjoint(_name_terms(speaker_before(reply)))
    if first == second or turn.count(_REPLY) != 1:
        return turn
    return f"{said}\n{GAP}" if first else f"{GAP}{_REPLY}{reply}"


def users_side(turn: str) -> str:
    """A reply that opens with a name is another person's, and so it stays."""
    said, _, reply = turn.partition(_REPLY)
    return f"{said}\n{GAP}" if turn.count(_REPLY) == 1 and not speaker_before(reply) else turn
