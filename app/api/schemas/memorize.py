"""What `/memorize` takes and gives."""

import asyncio
import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.api.schemas.fields import (
    Body,
    Id,
    Json,
    JsonObject,
    Tags,
    Text,
    Time,
    Title,
    Whole,
)
from app.api.schemas.messages import ChatMessage, entries
from app.domain import limits
from app.domain.errors import InvalidInputError, TooLargeError
from app.domain.pages import Page, ToolCall, exchange, is_import_key, now
from app.services.storing.batch import Stored
from app.services.storing.sending import Mode, Sending
from app.text.documents import pages_of
from app.transcripts.attachments import without_files
from app.transcripts.turns import turns

# Up to here, reading a request takes less time than handing it to a thread.
_SHORT_BYTES = 4_096

OwnerField = Annotated[
    Id | None, Field(description="Whose memory. May be left out under `X-GAM-Owner`.")
]
WaitField = Annotated[
    bool, Field(description="Also wait, for a bounded time, for vectors and the abstract.")
]
RestoreField = Annotated[
    bool, Field(description="Store forgotten turns again, where they would be left out.")
]
Forgotten = Annotated[int, Field(description="How many turns were left out, as forgotten.")]
Degraded = Annotated[
    list[str], Field(description="What of it could not be read, or searched by meaning, and why.")
]


class ToolCallBody(Body):
    tool_name: Annotated[Text, Field(min_length=1)]
    arguments: Json = None
    result: Json = None


class TurnBody(Body):
    owner_id: OwnerField = None
    user_message: Text = ""
    assistant_message: Text = ""
    messages: list[ChatMessage] = Field(
        [],
        max_length=limits.MAX_MESSAGES,
        description="A conversation, or its new part, in place of a turn. Each is stored once.",
    )
    text: Text = Field("", description="A note or a whole document, in place of a turn.")
    title: Title | None = None
    document_id: Id | None = Field(
        None, description="Names what is sent. Sending it again leaves exactly the new version."
    )
    in_profile: bool | None = Field(None, description="Left out, GAM decides.")
    timestamp: Time | None = Field(None, description="When it was said. Left out, now.")
    conversation_id: Id | None = None
    turn_number: Whole | None = None
    tool_calls: Annotated[list[ToolCallBody], Field(max_length=limits.MAX_TOOL_CALLS)] = []
    metadata: JsonObject = {}
    tags: Tags = []
    idempotency_key: Id | None = Field(
        None, description="A repeat gives the first pages; with other content, a 409."
    )
    restore: RestoreField = False
    skip_copies: bool = Field(
        False,
        description="With `messages`: leave out those that any conversation of the owner holds"
        " with the same time, as when a chat is forked.",
    )

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        is_turn = self.user_message.strip() or self.assistant_message.strip() or self.tool_calls
        forms = {"user_message": is_turn, "messages": self.messages, "text": self.text.strip()}
        given = [name for name, value in forms.items() if value]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} were given together; give one of them")
        if self.skip_copies and (self.document_id or not self.messages):
            raise ValueError("skip_copies: needs messages, and no document_id")
        if not given:
            raise ValueError(
                "user_message and assistant_message are both empty;"
                " give one or both, or else messages or text"
            )
        return self

    def sending(self, place: str = "") -> Sending:
        """With `messages`, `tool_calls` or a `document_id`, its time grows with their length."""
        is_note = bool(self.text.strip())
        calls = [
            ToolCall(call.tool_name, without_files(call.arguments), without_files(call.result))
            for call in self.tool_calls
        ]
        said = exchange(self.user_message, self.assistant_message, calls)
        page = Page(
            kind="note" if is_note else "turn",
            title=self.title or None,
            in_profile=self.in_profile,
            messages=exchange(self.text) if is_note else said,
            said_at=self.timestamp or now(),
            conversation_id=self.conversation_id or self.document_id,
            document_id=self.document_id,
            turn_number=self.turn_number,
            metadata=self.metadata,
            tags=self.tags,
            idempotency_key=self.idempotency_key,
        )
        if self.messages:
            pages = self._turns(page, f"{place}messages")
        elif self.document_id:
            pages = enough(pages_of(page)) if is_note else [page]
        else:
            return Sending([page], restore=self.restore)
        if self.document_id:
            return Sending(pages, "replace", self.timestamp, self.restore)
        # An import has told what is new by itself.
        mode: Mode = "add" if is_import_key(self.idempotency_key) else "continue"
        return Sending(pages, mode, self.timestamp, self.restore, self.skip_copies)

    def _turns(self, labels: Page, field: str) -> list[Page]:
        shared = {name: one for name, one in vars(labels).items() if name not in ("id", "messages")}
        pages = enough(turns(entries(self.messages, field), **shared))
        if (start := labels.turn_number) is not None:
            pages = [
                replace(page, turn_number=min(number, limits.MAX_WHOLE))
                for number, page in enumerate(pages, start)
            ]
        if not pages:
            raise InvalidInputError(f"{field}: none of them holds text or a tool call.")
        return pages


def enough(pages: Iterable[Page]) -> list[Page]:
    """One page past the limit is enough for `within_limits` to refuse them."""
    return list(islice(pages, limits.MAX_PAGES_SENT + 1))


def _as_parts(sending: Sending) -> Sending:
    """Under one key, each page stands for the whole request, of which only some may be stored."""
    pages = sending.pages
    whole = hashlib.sha256(b"".join(page.fingerprint() for page in pages)).digest()[:16]
    parts = [replace(page, key_part=at, first_fingerprint=whole) for at, page in enumerate(pages)]
    return replace(sending, pages=parts)


async def sendings(
    bodies: Sequence[TurnBody], *, in_batch: bool = False, size: float = math.inf
) -> list[Sending]:
    """`size` is that of the request in bytes, if it is known."""
    sent = (body.sending(f"turns[{at}]." if in_batch else "") for at, body in enumerate(bodies))
    if not any(body.messages or body.document_id or body.tool_calls for body in bodies):
        return list(sent)
    field = "turns" if in_batch else "messages" if bodies[0].messages else "text"
    # Hashed only once they are within the limits, since each page's hash covers its metadata.
    keyed = (
        _as_parts(one) if body.idempotency_key and (body.messages or body.document_id) else one
        for body, one in zip(bodies, within_limits(sent, field), strict=True)
    )
    return list(keyed) if size <= _SHORT_BYTES else await asyncio.to_thread(list, keyed)


def within_limits(sent: Iterable[Sending], field: str) -> Iterator[Sending]:
    pages = copied = 0
    for one in sent:
        labels = json.dumps([one.pages[0].full_metadata, one.pages[0].tags], ensure_ascii=False)
        pages, copied = pages + len(one.pages), copied + len(one.pages) * len(labels)
        if pages > limits.MAX_PAGES_SENT:
            raise TooLargeError(
                f"{field}: past the limit of {limits.MAX_PAGES_SENT} turns. Send fewer."
            )
        if copied > limits.MAX_COPIED_CHARS:
            raise TooLargeError(
                f"{field}: metadata, context and tags, counted once for each turn, are past the"
                f" limit of {limits.MAX_COPIED_CHARS} characters."
            )
        yield one


class MemorizeRequest(TurnBody):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "owner_id": "user-1",
                    "user_message": "I moved to Porto last week.",
                    "assistant_message": "How is it so far?",
                }
            ]
        }
    )

    wait: WaitField = False


class MemorizeBatchRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"turns": [{"owner_id": "user-1", "user_message": "I have a cat."}]}]
        }
    )

    turns: Annotated[list[TurnBody], Field(min_length=1, max_length=limits.MAX_BATCH_TURNS)]
    wait: WaitField = False


class StoredPage(BaseModel):
    page_id: Annotated[
        UUID | None, Field(description="The last of `page_ids`. Null if all of it is forgotten.")
    ]
    page_ids: Annotated[list[UUID], Field(description="The pages that hold it, in order.")]
    created: Annotated[bool, Field(description="False if all of it was stored before.")]
    forgotten: Forgotten

    @classmethod
    def of(cls, stored: Stored, **more: Any) -> Self:
        return cls(page_id=next(reversed(stored.page_ids), None), **stored._asdict(), **more)


class MemorizeResponse(StoredPage):
    success: bool
    degraded: Degraded


class MemorizeBatchResponse(BaseModel):
    success: bool
    pages: Annotated[list[StoredPage], Field(description="One for each item, in order.")]
    page_ids: Annotated[list[UUID], Field(description="Those of all the items.")]
    created: Annotated[int, Field(description="How many items stored something new.")]
    forgotten: Forgotten
    degraded: Degraded
