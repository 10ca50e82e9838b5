"""Standing statements: what people say of themselves that goes on being so."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple
from uuid import UUID, uuid5

import numpy as np
from numpy.typing import NDArray

PROFILE_TOKENS = 1_000
MAX_PINNED_CHARS = 1_000
# A state that lasts for a while is over after this long at the latest.
MAX_DAYS = 3_650
# Only a fairly sure statement of health or name weighs more, and it comes first in a profile.
MAX_USUAL_WEIGHT = 1.2

# A `fact` earns a line by itself, and an instruction on `manner` only if it is often given.
# `forget` asks to withhold something. Any `other` is kept for search, or for what it takes back.
Kind = Literal["fact", "manner", "forget", "other"]
# What a later statement does to an earlier one. `changes` is less sure than `ends`.
Effect = Literal["repeats", "changes", "ends"]


def statement_id(page_id: UUID, speaker: str | None, text: str) -> UUID:
    """The same whenever the page is read again, or imported."""
    return uuid5(page_id, f"{speaker or ''}\0{text}")


class Statement(NamedTuple):
    """A quotation from a page."""

    id: UUID
    page: int
    said_at: datetime
    # Among its page's sentences.
    place: int
    speaker: str | None
    text: str
    # What it cannot be understood without: the assistant's words, and the speaker's own.
    question: str | None
    earlier: str | None
    # The other pages that those two are quoted from, or whose slip it corrects.
    sources: list[int]
    # Of a request to forget, the terms that may name what is meant. "Forget that" has none.
    subject: list[str]
    # The page of the speaker's message before this one, in the same conversation.
    previous_page: int | None
    # Of its line in a profile.
    tokens: int
    # Its terms, by which a repeat is known.
    gist: str
    # A checksum of its whole message, less any numbers.
    message: int
    kind: Kind
    topic: str
    # The chances that it lasts, that it changes something, and that it takes something back.
    lasting: float
    change: float
    retraction: float
    # Its claim to a place in the profile.
    weight: float
    # When it is over, if it lasts only for a while.
    until: datetime | None
    # The earlier statements that an LLM compared it with, and those of them that it replaces.
    # `replaces` also has any slip that it corrects, which `compared` then lacks.
    compared: list[UUID]
    replaces: list[UUID]
    # The product of two points of one space is how far they are on the same subject.
    space: int
    point: NDArray[np.float16]

    @property
    def when(self) -> tuple[datetime, int, int]:
        return self.said_at, self.page, self.place

    @property
    def slips(self) -> set[UUID]:
        return set(self.replaces) - set(self.compared)


class Link(NamedTuple):
    earlier: UUID
    later: UUID
    effect: Effect


@dataclass(frozen=True)
class ProfileLine:
    statement_id: UUID
    text: str
    question: str | None
    earlier: str | None
    page_id: UUID
    said_at: datetime
    speaker: str | None
    pinned: bool
    # Whether the line above it was said later, and may have changed it.
    is_outdated: bool = False
    until: datetime | None = None


@dataclass(frozen=True)
class Profile:
    statements: Sequence[ProfileLine] = ()
    formatted_context: str = ""
    total_tokens: int = 0
    # How many lines did not fit.
    omitted: int = 0
