"""The measure of recall: how much of a question's labelled evidence is in what comes back."""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean

CHARACTERS = 8_000
# What a result's date line would take in a prompt.
CHARGE_PER_RESULT = 30
RUN_WORDS = 6


def token_budget(characters: int) -> int:
    """Enough tokens that the characters run out first, in a script that takes many too."""
    return max(characters // 3, 2_000)


def recall(evidence: Sequence[str], results: Sequence[str], characters: int = CHARACTERS) -> float:
    """For each piece of evidence, the share of its six-word runs that were read; then the mean."""
    read = []
    for text in results:
        characters -= CHARGE_PER_RESULT
        read.append(f" {' '.join(_words(text[: max(characters, 0)]))} ")
        characters -= len(text)
    context = "|".join(read)
    return fmean(_share(piece, context) for piece in evidence)


def shares_in(context: str, pieces: Iterable[str]) -> list[float]:
    """For each piece, the share of its six-word runs that the context holds."""
    read = f" {' '.join(_words(context))} "
    return [_share(piece, read) for piece in pieces]


def _share(piece: str, read: str) -> float:
    return fmean(f" {run} " in read for run in runs(piece))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def runs(text: str) -> list[str]:
    words = _words(text)
    shifted = zip(*(words[offset:] for offset in range(RUN_WORDS)), strict=False)
    return [" ".join(run) for run in shifted] or [" ".join(words)]
