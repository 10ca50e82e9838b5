"""A question, and what is found for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any, Literal
from uuid import UUID

from app.domain.filters import EVERYTHING, Filter
from app.domain.pages import Kind, Message

DEFAULT_MIN_RELEVANCE = 0.3

Budget = Literal["low", "mid", "high"]
# `headers` searches abstracts alone.
SearchBy = Literal["everything", "keywords", "meaning", "headers"]


class MovedError(Exception):
    """Passages went between two steps of a search, as when their page is rebuilt or edited."""


@dataclass(frozen=True, kw_only=True)
class Question:
    owner_ids: Sequence[str]
    query: str
    # Those of them that are not the user's own, where that is known.
    shared: Sequence[str] = ()
    # Left out, these two come from the settings.
    max_tokens: int | None = None
    min_relevance: float | None = None
    budget: Budget | None = None
    by: SearchBy = "everything"
    # The messages before the query, oldest first. They say what it refers to.
    chat: Sequence[Message] = ()
    # Pages that the model was given earlier.
    excluded: Sequence[UUID] = ()
    # The pages that the owner asked to have forgotten, each with the words that may still show.
    withheld: Mapping[UUID, Collection[str]] = field(default_factory=dict)
    # Whether those have been worked out. The agent's searches keep those of the user's own words.
    knows_withheld: bool = False
    filter: Filter = EVERYTHING
    now: datetime | None = None
    timezone: tzinfo | None = None
    # Whether each heading of the context names its page.
    with_ids: bool = False
    # Whether each page has a heading of its own, for a caller that dates each page itself.
    dates_each_page: bool = False
    # By owner, passages to rank however they match, so that their scores can be told.
    also: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # Whether to raise `MovedError`, or else to go on with what is left.
    may_start_over: bool = False
    # Whether the context opens with the profile.
    with_profile: bool = False

    @property
    def given(self) -> Filter:
        """The pages that the request allows."""
        return replace(self.filter, without_pages=tuple(self.excluded))

    @property
    def wanted(self) -> Filter:
        """The pages that may be returned whole."""
        return replace(self.filter, without_pages=(*self.excluded, *self.withheld))

    def may_show(self, page_id: UUID, words: str) -> bool:
        return page_id not in self.withheld or words in self.withheld[page_id]

    @property
    def zone(self) -> tzinfo | None:
        """None leaves each page at its own offset. A `now` in UTC says nothing of the user's."""
        return self.timezone or (self.now.tzinfo if self.now and self.now.utcoffset() else None)


@dataclass(frozen=True)
class Step:
    """One timed part of a research."""

    name: str
    duration_ms: float
    detail: Mapping[str, Any] = field(default_factory=dict)
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(kw_only=True, slots=True)
class FoundPage:
    page_id: UUID
    owner_id: str
    kind: Kind
    title: str | None
    content: str
    token_count: int
    relevance_score: float
    retrieved_by: list[str]
    # What each signal added to the odds that it is needed.
    signals: Mapping[str, float]
    created_at: datetime
    local_time: datetime
    # How many pages it stands for.
    repeats: int
    conversation_id: str | None
    document_id: str | None
    tags: list[str]
    metadata: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Findings:
    pages: Sequence[FoundPage]
    formatted_context: str
    total_tokens: int
    duration_ms: float
    iterations: int = 1
    summary: str | None = None
    degraded: Sequence[str] = ()
    steps: Sequence[Step] = ()
    # What the first search looked up by keyword.
    terms: set[str] = field(default_factory=set)
