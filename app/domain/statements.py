"""Standing statements: what people say of themselves that goes on being so."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

PROFILE_TOKENS = 1_000
# A statement whose `lasting` is this much is in the profile by itself.
SURE = 0.53

# How near a later statement must be to be on the same matter. A change need not name what was,
# least of all where people have one answer at a time.
NEAR, NEAR_FOR_CHANGE = 0.6, 0.38
NEAR_IF_SINGLE, NEAR_FOR_CHANGE_IF_SINGLE = 0.48, 0.18
SINGLE_MATTERS = ("name", "age", "home", "work", "partner", "transport")


class Statement(NamedTuple):
    """A quotation from a page."""

    # Among its page's sentences.
    place: int
    speaker: str | None
    text: str
    tokens: int
    # Its telling words, by which a repeat is known.
    gist: str
    # How sure it is that this lasts, from 0 to 1.
    lasting: float
    # Its claim to a place in the profile.
    weight: float
    # Whether it says that something is no longer as it was.
    is_change: bool
    matter: str
    # The product of two points of one space is how far they are on the same matter.
    space: int
    point: NDArray[np.float16]


@dataclass(frozen=True)
class ProfileLine:
    text: str
    page_id: UUID
    said_at: datetime
    speaker: str | None
    pinned: bool


@dataclass(frozen=True)
class Profile:
    statements: Sequence[ProfileLine]
    formatted_context: str
    total_tokens: int
