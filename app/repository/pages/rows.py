"""A page as a row of the table `pages`, and back."""

import json
from datetime import datetime
from typing import Any

from app.domain.pages import Abstract, Marked, Message, Page, ToolCall, zone_at
from app.repository.store import to_json

# The columns that `to_row` gives. Lists go as JSON, as arrays of arrays must all be of one length.
TYPES = {
    "id": "uuid",
    "version": "integer",
    "kind": "text",
    "title": "text",
    "section": "json",
    "messages": "json",
    "speakers": "json",
    "said_at": "timestamptz",
    "utc_offset": "integer",
    "stored_at": "timestamptz",
    "conversation_id": "text",
    "turn_number": "integer",
    "document_id": "text",
    "tags": "json",
    "metadata": "json",
    "context": "text",
    "in_profile": "boolean",
    "profile_choices": "jsonb",
    "follows_gap": "boolean",
    "idempotency_key": "text",
    "key_part": "integer",
    "fingerprint": "bytea",
    "mark": "text",
    "summary": "text",
    "headers": "json",
    "abstract_model": "text",
    "marks": "json",
}
_LISTS = ("section", "speakers", "tags", "headers")
# Those columns of the rows `new`, as they are stored.
VALUES = {
    name: f"ARRAY(SELECT json_array_elements_text(new.{name}))" if name in _LISTS else f"new.{name}"
    for name in TYPES
}
# What `from_row` reads.
COLUMNS = """
    pages.*, (
        SELECT CASE WHEN bool_or(due_at IS NULL) THEN 'failed'
                    WHEN count(*) > 0 THEN 'pending' ELSE 'done' END
        FROM jobs WHERE jobs.owner = $owner AND jobs.page = pages.number
    ) AS enrichment
"""
# What a page weighs once it is read.
BYTES = "octet_length(messages::text) + octet_length(metadata::text)"


def to_row(page: Page) -> dict[str, Any]:
    abstract = page.abstract
    keyed = page.idempotency_key is not None
    marks = abstract.marks if abstract else None
    # Words that are edited out must not live on in a choice.
    choices = {words: x for words, x in page.profile_choices.items() if page.says(words)}
    return vars(page) | {
        "section": to_json(page.section),
        "messages": to_json([message.as_json() for message in page.messages]),
        "speakers": to_json([*{one.speaker.casefold() for one in page.messages if one.speaker}]),
        "utc_offset": page.utc_offset,
        # Empty for none, so that turns outside any conversation are neighbours too.
        "conversation_id": page.conversation_id or "",
        "tags": to_json(page.tags),
        "metadata": to_json(page.metadata),
        "fingerprint": page.first_fingerprint or page.fingerprint() if keyed else None,
        "summary": abstract and abstract.summary,
        "headers": abstract and to_json(abstract.headers),
        "abstract_model": abstract and abstract.model,
        "marks": None if marks is None else to_json([vars(one) for one in marks]),
        "profile_choices": to_json(choices) if choices else None,
    }


def from_row(row: Any) -> Page:
    written = [row[name] for name in ("summary", "headers", "abstract_model")]
    written.append(row["marks"] and [Marked(**one) for one in json.loads(row["marks"])])
    converted = {
        "messages": [_message(**fields) for fields in json.loads(row["messages"])],
        "said_at": row["said_at"].astimezone(zone_at(row["utc_offset"])),
        "conversation_id": row["conversation_id"] or None,
        "metadata": json.loads(row["metadata"]),
        "profile_choices": json.loads(row["profile_choices"] or "{}"),
        "first_fingerprint": row["fingerprint"],
        "abstract": None if row["summary"] is None else Abstract(*written),
    }
    return Page(**{name: row.get(name) for name in Page.__dataclass_fields__} | converted)


def _message(tool_calls: Any = (), said_at: str | None = None, **fields: Any) -> Message:
    return Message(
        tool_calls=[ToolCall(**call) for call in tool_calls],
        said_at=datetime.fromisoformat(said_at) if said_at else None,
        **fields,
    )
