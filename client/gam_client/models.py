"""What the client takes and gives. A field that a newer server adds is passed over."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from typing import Any, Literal

Budget = Literal["low", "mid", "high"]
TagsMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
# A time with no zone is UTC. A string is ISO 8601, and a number is Unix seconds.
Time = datetime | date | str | float


@dataclass(frozen=True)
class ToolCall:
    tool_name: str
    arguments: Any = None
    result: Any = None


@dataclass(frozen=True)
class Turn:
    """One turn of a batch."""

    owner_id: str
    user_message: str = ""
    assistant_message: str = ""
    _: KW_ONLY
    timestamp: Time | None = None
    conversation_id: str | None = None
    turn_number: int | None = None
    tool_calls: Sequence[ToolCall] | None = None
    metadata: Mapping[str, Any] | None = None
    tags: Sequence[str] | None = None
    idempotency_key: str | None = None


@dataclass(frozen=True)
class Item:
    """A note, transcript or document to retain."""

    content: str
    _: KW_ONLY
    timestamp: Time | None = None
    context: str | None = None
    metadata: Mapping[str, str] | None = None
    document_id: str | None = None
    tags: Sequence[str] | None = None
    update_mode: Literal["replace", "append"] | None = None


@dataclass(frozen=True)
class Stored:
    page_id: str
    # False if an earlier call, or an earlier try of this one, stored it.
    created: bool


@dataclass(frozen=True)
class FoundPage:
    page_id: str
    content: str
    token_count: int
    relevance_score: float
    retrieved_by: list[str]
    created_at: datetime
    conversation_id: str | None
    tags: list[str]
    metadata: dict[str, Any]


@dataclass(frozen=True)
class Step:
    name: str
    duration_ms: float
    prompt_tokens: int
    completion_tokens: int
    detail: dict[str, Any]


@dataclass(frozen=True)
class Explanation:
    page_id: str
    signals: dict[str, float]
    matching_words: list[str]


@dataclass(frozen=True)
class Research:
    pages: list[FoundPage]
    page_count: int
    formatted_context: str
    total_tokens: int
    iterations: int
    duration_ms: float
    summary: str | None
    degraded: list[str]
    trace: list[Step] | None = None
    explanations: list[Explanation] | None = None


@dataclass(frozen=True)
class Owner:
    owner_id: str
    page_count: int
    first_created_at: datetime | None
    last_created_at: datetime | None
    mission: str | None


@dataclass(frozen=True)
class Abstract:
    summary: str
    headers: list[str]
    source: str
    model: str | None


@dataclass(frozen=True)
class Page:
    page_id: str
    owner_id: str
    content: str
    user_message: str
    assistant_message: str
    tool_calls: list[ToolCall]
    created_at: datetime
    stored_at: datetime
    conversation_id: str | None
    turn_number: int | None
    document_id: str | None
    tags: list[str]
    metadata: dict[str, Any]
    abstract: Abstract
    enrichment: str


@dataclass(frozen=True)
class Imported:
    created: int
    existing: int


@dataclass(frozen=True)
class Health:
    status: str
    version: str | None = None
    keyword_engine: str | None = None
    embedding: str | None = None
    llm: str | None = None


@dataclass(frozen=True)
class Bank:
    bank_id: str
    name: str
    mission: str


@dataclass(frozen=True)
class Retained:
    bank_id: str
    items_count: int
    operation_id: str | None = None


@dataclass(frozen=True)
class Operation:
    operation_id: str
    status: str
    error_message: str | None = None


@dataclass(frozen=True)
class Memory:
    """One result of a recall."""

    id: str
    text: str
    context: str | None = None
    mentioned_at: datetime | None = None
    document_id: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    scores: dict[str, float | None] = field(default_factory=dict)
