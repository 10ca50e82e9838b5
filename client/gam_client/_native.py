"""GAM's own routes. Both clients get a method from each of these functions."""

from collections.abc import AsyncIterable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import EllipsisType
from typing import Any, Literal, TypedDict, Unpack
from uuid import uuid4

import httpx

from gam_client._call import Call, parameter
from gam_client._ids import checked, owner, owner_if_given, segment
from gam_client._json import encode, given
from gam_client.models import (
    Budget,
    Choice,
    Conversation,
    Document,
    Explained,
    Health,
    Imported,
    Message,
    Owner,
    Page,
    Preview,
    Profile,
    Research,
    Stored,
    TagsMatch,
    Time,
    Timeline,
    ToolCall,
    Turn,
    Withheld,
)


class TurnOptions(TypedDict, total=False):
    messages: Sequence[Any] | None
    text: str | None
    title: str | None
    document_id: str | None
    in_profile: bool | None
    timestamp: Time | None
    conversation_id: str | None
    turn_number: int | None
    tool_calls: Sequence[ToolCall] | None
    metadata: Mapping[str, Any] | None
    tags: Sequence[str] | None
    idempotency_key: str | None
    restore: bool | None
    skip_copies: bool | None


class FileOptions(TypedDict, total=False):
    document_id: str | None
    title: str | None
    tags: Sequence[str] | None
    metadata: Mapping[str, Any] | None
    timestamp: Time | None
    in_profile: bool | None
    encoding: str | None


class Changes(TypedDict, total=False):
    text: str
    title: str
    user_message: str
    assistant_message: str
    messages: Sequence[Message | Mapping[str, Any]]
    tags: Sequence[str]
    metadata: Mapping[str, Any]
    in_profile: bool | None
    version: int


class Filters(TypedDict, total=False):
    conversation_id: str | None
    document_id: str | None
    after: Time | None
    before: Time | None
    tags: Sequence[str] | None
    tags_match: TagsMatch | None
    speaker: str | None
    metadata: Mapping[str, Any] | None


class QuestionOptions(Filters, total=False):
    messages: Sequence[Any] | None
    page_ids: Sequence[str] | None
    exclude_page_ids: Sequence[str] | None
    owner_ids: Sequence[str] | None
    max_tokens: int | None
    budget: Budget | None
    profile: bool
    min_relevance: float | None
    recent_context: str | None
    now: Time | None
    timezone: str | None
    include_ids: bool


class ResearchOptions(QuestionOptions, total=False):
    trace: bool


class Selection(TypedDict, total=False):
    """The filters and more, none of which may be `None`."""

    all: bool
    page_ids: Sequence[str]
    containing: str
    redact: bool
    conversation_id: str
    document_id: str
    after: Time
    before: Time
    tags: Sequence[str]
    tags_match: TagsMatch
    speaker: str
    metadata: Mapping[str, Any]


def memorize(
    owner_id: str,
    user_message: str = "",
    assistant_message: str = "",
    *,
    wait: bool = False,
    **options: Unpack[TurnOptions],
) -> Call[Stored]:
    """Store a turn, `messages` or a `text`. With `wait`, also wait for vectors and abstracts."""
    turn = _keyed(Turn(owner_id, user_message, assistant_message, **options))
    return Call("POST", "/memorize", Stored, encode({**turn, "wait": wait}))


def memorize_batch(turns: Iterable[Turn], *, wait: bool = False) -> Call[list[Stored]]:
    """Store all of these turns or none."""
    body = encode({"turns": [_keyed(turn) for turn in turns], "wait": wait})
    return Call("POST", "/memorize/batch", list[Stored], body, under="pages")


def add_file(
    owner_id: str, name: str, content: bytes, *, wait: bool = False, **options: Unpack[FileOptions]
) -> Call[Stored]:
    """Store a PDF, Office, HTML, CSV or text file, in place of its last version."""
    fields = given({**options, "owner_id": owner(owner_id), "wait": wait})
    data = {field: parameter(value) for field, value in fields.items()}
    form = httpx.Request("POST", "/", data=data, files={"file": (name, content)})
    kind = form.headers["content-type"]
    return Call("POST", "/documents", Stored, form.read(), content_type=kind)


def edit(
    owner_id: str, page_id: str, *, wait: bool = False, **changes: Unpack[Changes]
) -> Call[Page]:
    """Change a page. What is left out keeps its value; `in_profile=None` leaves that to GAM."""
    body = encode({**changes, "owner_id": owner(owner_id), "wait": wait}, nullable=["in_profile"])
    path = f"/pages/{segment('page_id', page_id)}"
    # A second try would take the first for somebody else's change.
    return Call("PATCH", path, Page, body, repeatable=changes.get("version") is None)


def research(
    owner_id: str | EllipsisType = ..., query: str = "", **options: Unpack[ResearchOptions]
) -> Call[Research]:
    """Find what matters for a `query`, or for the chat in `messages`.

    It searches one owner's memory, or that of `owner_ids`.
    """
    return Call("POST", "/research", Research, _question(owner_id, query, options))


def research_stream(
    owner_id: str | EllipsisType, query: str, **options: Unpack[ResearchOptions]
) -> Call[Research]:
    return replace(research(owner_id, query, **options), path="/research/stream")


def explain(
    owner_id: str | EllipsisType = ...,
    query: str = "",
    *,
    page_id: str | None = None,
    **options: Unpack[QuestionOptions],
) -> Call[Explained]:
    """Why `research` leaves out this page, or else those that came nearest."""
    body = _question(owner_id, query, {**options, "page_id": page_id})
    return Call("POST", "/research/explain", Explained, body)


def profile(
    owner_id: str,
    *,
    max_tokens: int | None = None,
    include_ids: bool = False,
    now: Time | None = None,
) -> Call[Profile]:
    """What an agent should know of the owner before any question."""
    params = {"owner_id": owner(owner_id), "max_tokens": max_tokens, "include_ids": include_ids}
    return Call("GET", "/profile", Profile, params={**params, "now": now})


def edit_statement(owner_id: str, statement_id: str, *, in_profile: bool | None) -> Call[Choice]:
    """True pins a line of the profile, False removes it with its repeats, and None undoes that."""
    body = encode({"owner_id": owner(owner_id), "in_profile": in_profile}, nullable=["in_profile"])
    return Call("PATCH", f"/profile/{segment('statement_id', statement_id)}", Choice, body)


def pin_words(owner_id: str, page_id: str, text: str) -> Call[Choice]:
    """Pin words of one of a page's messages to the profile."""
    body = encode({"owner_id": owner(owner_id), "page_id": page_id, "text": text})
    return Call("POST", "/profile", Choice, body)


def withheld(owner_id: str) -> Call[list[Withheld]]:
    """What the owner asked in a chat to have forgotten, newest first."""
    params = {"owner_id": owner(owner_id)}
    return Call("GET", "/profile/withheld", list[Withheld], params=params, under="withheld")


def restore_withheld(owner_id: str, statement_id: str) -> Call[bool]:
    """Restore what one request to forget withholds."""
    path = f"/profile/withheld/{segment('statement_id', statement_id)}"
    return Call("DELETE", path, bool, params={"owner_id": owner(owner_id)}, under="success")


def forget(owner_id: str, *, dry_run: bool = False, **selection: Unpack[Selection]) -> Call[int]:
    """Delete `all` pages, or those that pass every filter. Returns how many went, or would go.

    With `redact`, only the phrase in `containing` goes, and the pages that held it are counted.
    """
    body = _deletion(owner_id, dry_run=dry_run, **selection)
    counted = "matched" if dry_run else "redacted" if selection.get("redact") else "deleted"
    # A second try would also delete what was stored since the first.
    return Call("POST", "/forget", int, body, under=counted, repeatable=dry_run)


def preview_forget(owner_id: str, **selection: Unpack[Selection]) -> Call[Preview]:
    """What `forget` would delete."""
    return Call("POST", "/forget", Preview, _deletion(owner_id, dry_run=True, **selection))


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
    order: Literal["newest", "oldest"] = "newest",
    batch_size: int = 100,
    **filters: Unpack[Filters],
) -> Call[list[Page]]:
    """An owner's pages, by time."""
    params = {**filters, "owner_id": owner(owner_id), "order": order, "limit": batch_size}
    return Call("GET", "/pages", list[Page], params=params, under="pages")


def count_pages(owner_id: str, **filters: Unpack[Filters]) -> Call[int]:
    """How many pages pass the filters."""
    params = {**filters, "owner_id": owner(owner_id)}
    return Call("GET", "/pages/count", int, params=params, under="page_count")


def documents(
    owner_id: str, *, batch_size: int = 100, **filters: Unpack[Filters]
) -> Call[list[Document]]:
    """An owner's documents."""
    params = {**filters, "owner_id": owner(owner_id), "limit": batch_size}
    return Call("GET", "/documents", list[Document], params=params, under="documents")


def conversations(
    owner_id: str, *, batch_size: int = 100, **filters: Unpack[Filters]
) -> Call[list[Conversation]]:
    """An owner's conversations."""
    params = {**filters, "owner_id": owner(owner_id), "limit": batch_size}
    return Call("GET", "/conversations", list[Conversation], params=params, under="conversations")


def timeline(
    owner_id: str,
    *,
    timezone: str | None = None,
    unit: Literal["day", "week", "month", "year"] | None = None,
    **filters: Unpack[Filters],
) -> Call[Timeline]:
    """How many pages each period has. With no `unit`, the server picks one to suit the span."""
    params = {**filters, "owner_id": owner(owner_id), "timezone": timezone, "unit": unit}
    return Call("GET", "/timeline", Timeline, params=params)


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


def _question(owner_id: str | EllipsisType, query: str, options: Mapping[str, Any]) -> bytes:
    body = {"owner_id": owner_if_given(owner_id), "query": query or None, **options}
    if (several := options.get("owner_ids")) is not None:
        # A string is a sequence too, of other owners' names.
        if isinstance(several, str):
            raise ValueError("owner_ids: must be a list")
        body["owner_ids"] = [checked("owner_ids", one) for one in several]
    return encode(body)


def _deletion(owner_id: str, **fields: object) -> bytes:
    """A field that is left out widens a delete, so a `None` must not pass for that."""
    for name, value in fields.items():
        if value is None:
            raise ValueError(f"{name}: is None, which would delete more. Leave it out")
    return encode({**fields, "owner_id": owner(owner_id)})
