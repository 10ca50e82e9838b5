"""GAM's own routes. Both clients get a method from each of these functions."""

from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import EllipsisType
from typing import Any, Literal, TypedDict, Unpack
from uuid import uuid4

from gam_client._call import Call
from gam_client._ids import owner, owner_if_given, segment
from gam_client._json import encode, given
from gam_client.models import (
    Budget,
    Health,
    Imported,
    Owner,
    Page,
    Research,
    Stored,
    TagsMatch,
    Time,
    ToolCall,
    Turn,
)


class TurnOptions(TypedDict, total=False):
    timestamp: Time | None
    conversation_id: str | None
    turn_number: int | None
    tool_calls: Sequence[ToolCall] | None
    metadata: Mapping[str, Any] | None
    tags: Sequence[str] | None
    idempotency_key: str | None


class ResearchOptions(TypedDict, total=False):
    max_tokens: int | None
    budget: Budget | None
    recent_context: str | None
    tags: Sequence[str] | None
    tags_match: TagsMatch | None
    conversation_id: str | None
    after: Time | None
    before: Time | None
    now: Time | None
    trace: bool
    include_ids: bool


def memorize(
    owner_id: str,
    user_message: str = "",
    assistant_message: str = "",
    *,
    wait: bool = False,
    **options: Unpack[TurnOptions],
) -> Call[Stored]:
    """Store a turn. With `wait`, also wait for its vectors and abstract."""
    turn = _keyed(Turn(owner_id, user_message, assistant_message, **options))
    return Call("POST", "/memorize", Stored, encode({**turn, "wait": wait}))


def memorize_batch(turns: Iterable[Turn], *, wait: bool = False) -> Call[list[Stored]]:
    """Store all of these turns or none."""
    body = encode({"turns": [_keyed(turn) for turn in turns], "wait": wait})
    return Call("POST", "/memorize/batch", list[Stored], body, under="pages")


def research(owner_id: str, query: str, **options: Unpack[ResearchOptions]) -> Call[Research]:
    """Find what matters for a question."""
    body = encode({"owner_id": owner(owner_id), "query": query, **options})
    return Call("POST", "/research", Research, body)


def research_stream(
    owner_id: str, query: str, **options: Unpack[ResearchOptions]
) -> Call[Research]:
    return replace(research(owner_id, query, **options), path="/research/stream")


def forget(
    owner_id: str,
    *,
    all: bool | None = None,
    before: Time | None = None,
    page_ids: Sequence[str] | None = None,
    conversation_id: str | None = None,
) -> Call[int]:
    """Delete pages, chosen in exactly one way. Returns how many went."""
    body = {
        "owner_id": owner(owner_id),
        "all": all,
        "before": before,
        "page_ids": page_ids,
        "conversation_id": conversation_id,
    }
    # A second try would also delete what was stored since the first.
    return Call("POST", "/forget", int, encode(body), under="deleted", repeatable=False)


def cleanup(
    *,
    owner_id: str | EllipsisType = ...,
    max_age_days: float | None = None,
    before: Time | None = None,
) -> Call[int]:
    """Delete the old pages of one owner, or of all. Returns how many went."""
    body = encode(
        {"owner_id": owner_if_given(owner_id), "max_age_days": max_age_days, "before": before}
    )
    return Call("POST", "/cleanup", int, body, under="deleted", repeatable=False)


def owners(*, batch_size: int = 100) -> Call[list[Owner]]:
    """Every owner, by name."""
    return Call("GET", "/owners", list[Owner], params={"limit": batch_size}, under="owners")


def pages(
    owner_id: str,
    *,
    conversation_id: str | None = None,
    after: Time | None = None,
    before: Time | None = None,
    order: Literal["newest", "oldest"] = "newest",
    batch_size: int = 100,
) -> Call[list[Page]]:
    """An owner's pages, by time."""
    params = {
        "owner_id": owner(owner_id),
        "conversation_id": conversation_id,
        "after": after,
        "before": before,
        "order": order,
        "limit": batch_size,
    }
    return Call("GET", "/pages", list[Page], params=params, under="pages")


def page(owner_id: str, page_id: str) -> Call[Page]:
    """One page, whole."""
    path = f"/pages/{segment('page_id', page_id)}"
    return Call("GET", path, Page, params={"owner_id": owner(owner_id)})


def export(owner_id: str) -> Call[bytes]:
    return Call("GET", "/export", bytes, params={"owner_id": owner(owner_id)})


def import_(
    content: bytes | Iterable[bytes] | AsyncIterable[bytes],
    owner_id: str | EllipsisType,
    dry_run: bool,
) -> Call[Imported]:
    params = {"owner_id": owner_if_given(owner_id), "dry_run": dry_run}
    return Call("POST", "/import", Imported, content, params, content_type="application/x-ndjson")


def health() -> Call[Health]:
    """Raises a `ServerError` while the server cannot reach its database."""
    return Call("GET", "/health", Health)


def _keyed(turn: Turn) -> dict[str, Any]:
    """The key makes a retry safe."""
    return {"idempotency_key": str(uuid4()), **given(vars(turn)), "owner_id": owner(turn.owner_id)}
