"""Classifiers that read a text's words alone, and so serve with any encoder or none."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import regex

from app.models.files import numbers

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]|[\p{L}\p{M}]+|\d+")


def cues(text: str) -> set[str]:
    """Words, pairs of words and endings, which carry person, tense and mood."""
    found = _WORD.findall(text.casefold().replace("'", "").replace("’", ""))
    words = ["0" if word.isdigit() else word for word in found]
    endings = (f"-{word[-3:]}" for word in words if len(word) > 5)
    return {*words, *map(" ".join, pairwise(["^", *words])), *endings}


def cue_weight(count: int) -> float:
    """What one of so many cues counts for, so that a long text does not outweigh a short one."""
    return float(max(count, 4) ** -0.5)


@dataclass(frozen=True)
class Classifier:
    """A logistic regression on `cues`."""

    labels: list[str]
    bias: list[float]
    # By cue, a weight for each label.
    weights: dict[str, list[float]]

    def chances(self, text: str) -> dict[str, float]:
        found = cues(text)
        known = [self.weights[cue] for cue in sorted(found) if cue in self.weights]
        odds = np.exp(np.sum(known, axis=0) * cue_weight(len(found)) + self.bias)
        return dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True))


@cache
def classifier(name: str) -> Classifier:
    return Classifier(**numbers(name))


@cache
def forgetting_terms() -> frozenset[str]:
    """Those with which people ask to have something forgotten, whatever it is."""
    return frozenset(numbers("forgetting"))


def root(term: str) -> str:
    """So much of a word stays the same in its other forms, in most languages."""
    return term[:6] if term.isalpha() else term


def rarity(term: str) -> float:
    """From 1, for a term whose root few people use, down to 0."""
    return _common_terms().get(root(term), 1)


@cache
def _common_terms() -> dict[str, float]:
    return dict(numbers("rarity"))


@cache
def framing_terms() -> frozenset[str]:
    """Those of requests with no subject, such as "what do you remember about me?"."""
    return frozenset(numbers("framing"))
