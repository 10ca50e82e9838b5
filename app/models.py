"""Plain domain types, shared by every layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Any, Literal
from uuid import UUID

Budget = Literal["low", "mid", "high"]
TagsMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
JobKind = Literal["vectors", "abstract"]
EnrichmentState = Literal["pending", "done", "failed"]


class Role(IntEnum):
    """Whose words a passage holds. The numbers are stored."""

    # A short turn, whole.
    TURN = 0
    USER = 1
    ASSISTANT = 2
    TOOL = 3
    SUMMARY = 4
    HEADERS = 5


class Lane(IntEnum):
    """Roles that are searched together, so that one kind of text cannot crowd out another."""

    OWN = 0
    REPLY = 1
    ABSTRACT = 2

    @staticmethod
    def of(roles: Any) -> Any:
        """The lane of a role, or of each in an array."""
        return roles // 2


@dataclass(frozen=True)
class ToolCall:
    tool_name: str
    arguments: Any = None
    result: Any = None


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What a caller asks GAM to keep."""

    owner_id: str
    user_message: str = ""
    assistant_message: str = ""
    said_at: datetime | None = None
    conversation_id: str | None = None
    turn_number: int | None = None
    tool_calls: Sequence[ToolCall] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    tags: Sequence[str] = ()
    idempotency_key: str | None = None
    document_id: str | None = None


@dataclass(frozen=True)
class Abstract:
    summary: str
    headers: Sequence[str]
    # None when the abstract is extractive.
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class Page:
    """A stored turn."""

    id: UUID
    turn: Turn
    said_at: datetime
    stored_at: datetime
    # Set once an LLM has written one.
    abstract: Abstract | None = None
    enrichment: EnrichmentState = "pending"


@dataclass(frozen=True)
class Passage:
    """A searchable piece of a page, or of its abstract."""

    role: Role
    text: str
    tokens: int
    # Its distinct terms joined by spaces, and a count for each. A dict would take 20 times as much.
    terms: str
    counts: bytes


@dataclass(frozen=True)
class NewPage:
    """A page with everything that is committed along with it."""

    page: Page
    passages: Sequence[Passage]
    # Tells a retry from other content under the same idempotency key.
    fingerprint: bytes | None = None


@dataclass(frozen=True)
class Stored:
    page_id: UUID
    created: bool


@dataclass(frozen=True)
class Owner:
    owner_id: str
    page_count: int
    first_said_at: datetime | None
    last_said_at: datetime | None
    mission: str | None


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
    """Which of an owner's pages count. `after` includes its instant, and `before` does not."""

    tags: TagMatch | TagGroup | None = None
    conversation_id: str | None = None
    document_id: str | None = None
    after: datetime | None = None
    before: datetime | None = None
    page_ids: Sequence[UUID] | None = None


@dataclass(frozen=True, kw_only=True)
class Question:
    owner_id: str
    query: str
    max_tokens: int | None = None
    budget: Budget | None = None
    recent_context: str | None = None
    filter: Filter = Filter()
    now: datetime | None = None
    # Whether each heading of the context names its page.
    with_ids: bool = False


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
    content: str
    token_count: int
    relevance_score: float
    retrieved_by: list[str]
    # What each ranking signal added, before the sum was scaled to a relevance score.
    signals: Mapping[str, float]
    created_at: datetime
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
