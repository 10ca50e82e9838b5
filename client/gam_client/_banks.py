"""The routes of the Hindsight protocol. A bank is an owner."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack
from uuid import uuid4

from gam_client._call import Call
from gam_client._ids import segment
from gam_client._json import encode
from gam_client.models import Bank, Budget, Item, Memory, Operation, Retained, TagsMatch, Time


class ItemOptions(TypedDict, total=False):
    timestamp: Time | None
    context: str | None
    metadata: Mapping[str, str] | None
    document_id: str | None
    tags: Sequence[str] | None
    update_mode: Literal["replace", "append"] | None


def create_bank(bank_id: str, *, name: str | None = None, mission: str | None = None) -> Call[Bank]:
    """Create or update a bank. What is left out keeps its value."""
    return Call("PUT", _path(bank_id), Bank, encode({"name": name, "mission": mission}))


def retain(
    bank_id: str,
    content: str,
    *,
    wait: bool = False,
    operation_id: str | None = None,
    **options: Unpack[ItemOptions],
) -> Call[Retained]:
    """Store a note, transcript or document. Without `wait`, it is sent as `async`."""
    return retain_batch(bank_id, [Item(content, **options)], wait=wait, operation_id=operation_id)


def retain_batch(
    bank_id: str, items: Iterable[Item], *, wait: bool = False, operation_id: str | None = None
) -> Call[Retained]:
    """Store all of these items or none."""
    # The id makes a retry safe.
    body = {"items": list(items), "async": not wait, "operation_id": operation_id or str(uuid4())}
    return Call("POST", f"{_path(bank_id)}/memories", Retained, encode(body))


def recall(
    bank_id: str,
    query: str,
    *,
    budget: Budget = "mid",
    max_tokens: int = 4096,
    tags: Sequence[str] | None = None,
    tags_match: TagsMatch = "any",
    tag_groups: Sequence[Mapping[str, Any]] | None = None,
    query_timestamp: Time | None = None,
) -> Call[list[Memory]]:
    """Memories for a query, best first. An unknown bank raises a `NotFoundError`."""
    body = {
        "query": query,
        "budget": budget,
        "max_tokens": max_tokens,
        "tags": tags,
        "tags_match": tags_match,
        "tag_groups": tag_groups,
        "query_timestamp": query_timestamp,
    }
    path = f"{_path(bank_id)}/memories/recall"
    return Call("POST", path, list[Memory], encode(body), under="results")


def operation(bank_id: str, operation_id: str) -> Call[Operation]:
    """How far a retain's background work has got."""
    path = f"{_path(bank_id)}/operations/{segment('operation_id', operation_id)}"
    return Call("GET", path, Operation)


def _path(bank_id: str) -> str:
    return f"/v1/default/banks/{segment('bank_id', bank_id)}"
