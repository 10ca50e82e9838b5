"""The small fitted models. `python -m training` writes their numbers, the JSON files here."""

from typing import NamedTuple

from app.models.files import numbers
from app.models.network import Network, load_network
from app.models.words import classifier, forgetting_terms, framing_terms, rarity


class Cuts(NamedTuple):
    """The least chances that are acted on."""

    # A candidate's, for owners with so many passages. Among few, each is likelier by luck alone.
    sizes: list[float]
    needed: list[float]
    # Where even the best chance is under this, memory probably has nothing, and the cut rises.
    doubt: float
    # The best candidate never needs more than this.
    best: float
    superseded: float


class Ranker(NamedTuple):
    # Whether a candidate is needed.
    needed: Network
    # Whether a later message takes a candidate back.
    superseded: Network
    # For the terms that a request has and its evidence seldom does, such as "list": under 1.
    word_weights: dict[str, float]
    cuts: Cuts


def load_models() -> Ranker:
    """Also reads the others, so that no request waits for a file."""
    (
        classifier("requests"),
        classifier("correction"),
        framing_terms(),
        forgetting_terms(),
        rarity(""),
    )
    return Ranker(
        load_network("needed"),
        load_network("superseded"),
        numbers("word_weights"),
        Cuts(**numbers("cuts")),
    )
