"""The small fitted models. `python -m training` writes their numbers, the JSON files here."""

from typing import NamedTuple

from app.models.files import numbers
from app.models.network import Network, load_network
from app.models.words import classifier, framing_terms


class Ranker(NamedTuple):
    # Whether a candidate is needed.
    needed: Network
    # Whether a later message takes a candidate back.
    superseded: Network
    # For the terms that a request has and its evidence seldom does, such as "list": under 1.
    word_weights: dict[str, float]


def load_models() -> Ranker:
    """Also reads the others, so that no request waits for a file."""
    classifier("requests"), classifier("correction"), framing_terms()
    return Ranker(load_network("needed"), load_network("superseded"), numbers("word_weights"))
