"""Which of an owner's pages count, for a search, a listing or a deletion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

TagsMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]


@dataclass(frozen=True)
class TagMatch:
    tags: Sequence[str]
    mode: TagsMatch = "any"


@dataclass(frozen=True)
class TagGroup:
    """`not` holds when none of its parts does."""

    operator: Literal["and", "or", "not"]
    parts: "Sequence[TagMatch | TagGroup]"


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All that is given must hold. `after` includes its instant, and `before` does not."""

    tags: TagMatch | TagGroup | None = None
    conversation_id: str | None = None
    document_id: str | None = None
    after: datetime | None = None
    before: datetime | None = None
    speaker: str | None = None
    # The page's own must contain it.
    metadata: Mapping[str, Any] | None = None
    page_ids: Sequence[UUID] | None = None
    without_pages: Sequence[UUID] = ()
    # Leaves out the notes that make up documents.
    without_files: bool = False


EVERYTHING = Filter()
