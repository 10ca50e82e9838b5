"""How an owner's statements stand to each other: which repeat one, and which follow it up."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.domain.statements import (
    NEAR,
    NEAR_FOR_CHANGE,
    NEAR_FOR_CHANGE_IF_SINGLE,
    NEAR_IF_SINGLE,
    SINGLE_MATTERS,
    SURE,
    Statement,
)
from app.providers.base import Vectors
from app.repository.index.statements import Said

_NEAR_FOR_REPEAT = 0.7
# Beside the newest.
_NEAREST_LATER = 2


class Matters:
    """Statements are known by their places in `said`, which is in the order that they were said."""

    def __init__(self, said: Sequence[Said]) -> None:
        self.said = sorted(said, key=lambda one: one.when)
        self._statements = [one.statement for one in self.said]
        self._by_gist = defaultdict(list)
        for at, one in enumerate(self._statements):
            self._by_gist[one.speaker, one.gist].append(at)
        self._on_matter: dict[int, dict[int, float]] = {}
        self._least: dict[tuple[str, bool], NDArray[np.float64]] = {}

    def nearness(self, point: Vectors, space: int) -> Vectors:
        """Of each statement. Those of another space are near to nothing."""
        if space not in self._points:
            return np.zeros(len(self.said), np.float32)
        nearness: Vectors = self._points[space] @ point
        return nearness

    def repeats(self, at: int) -> list[int]:
        """In order, itself among them. Nearness alone would fold peanuts into walnuts."""
        one = self._statements[at]
        alike = self._by_gist[one.speaker, one.gist]
        if len(alike) == 1 or all(self._statements[other].text == one.text for other in alike):
            return alike
        near = self._nearness_to(at)
        return [
            other
            for other in alike
            if self._statements[other].text == one.text or near[other] >= _NEAR_FOR_REPEAT
        ]

    def standing_for(self, at: int) -> int:
        """The first of its repeats, so that saying a thing again changes nothing.

        But the last, if something else was said on the matter meanwhile.
        """
        repeats = self.repeats(at)
        first, last = repeats[0], repeats[-1]
        if first != last and any(first < other < last for other in self._following(first)):
            return last
        return first

    def later(self, at: int) -> list[int]:
        """The nearest and the newest of the later statements on its matter, newest first."""
        following = self._following(at)
        nearest = sorted(following, key=following.__getitem__)[-_NEAREST_LATER:]
        return sorted({*nearest, *list(following)[-1:]}, reverse=True)

    def _following(self, at: int) -> dict[int, float]:
        """In order, each with its nearness."""
        if at not in self._on_matter:
            one, near = self._statements[at], self._nearness_to(at)
            close = np.flatnonzero(near[at:] >= self._least_nearness(one)[at:]) + at
            self._on_matter[at] = {
                other: float(near[other])
                for other in close.tolist()
                if self._statements[other].speaker == one.speaker
                and self.said[other].page != self.said[at].page
                and other not in self.repeats(at)
            }
        return self._on_matter[at]

    def _least_nearness(self, earlier: Statement) -> NDArray[np.float64]:
        """For each statement to be on the same matter as this one."""
        if (key := (earlier.matter, earlier.is_change)) not in self._least:
            matters, is_change, is_sure = self._kinds
            same, changed = NEAR, NEAR_FOR_CHANGE
            if earlier.matter in SINGLE_MATTERS:
                same, changed = NEAR_IF_SINGLE, NEAR_FOR_CHANGE_IF_SINGLE
            elif earlier.matter == "family":
                # News of one relative says nothing of another.
                changed = NEAR
            alike = matters == earlier.matter
            self._least[key] = np.where(
                is_change,
                np.where(alike, changed, max(changed, NEAR_IF_SINGLE)),
                np.where(alike & is_sure, NEAR_IF_SINGLE if earlier.is_change else same, np.inf),
            )
        return self._least[key]

    @cached_property
    def _kinds(self) -> list[NDArray[Any]]:
        rows = ((one.matter, one.is_change, one.lasting >= SURE) for one in self._statements)
        return [np.array(column) for column in zip(*rows, strict=True)]

    def _nearness_to(self, at: int) -> Vectors:
        space = self._statements[at].space
        return self.nearness(self._points[space][at], space)

    @cached_property
    def _points(self) -> dict[int, Vectors]:
        """There are two spaces while the encoder is being changed."""
        spaces = {}
        for space, size in {one.space: len(one.point) for one in self._statements}.items():
            nowhere = np.zeros(size, np.float16)
            points = [one.point if one.space == space else nowhere for one in self._statements]
            spaces[space] = np.array(points, np.float32)
        return spaces
