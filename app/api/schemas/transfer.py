"""The lines of an export. Whatever GAM can store, they take: only a line's size is limited."""

import re
from dataclasses import asdict
from datetime import UTC
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from app.api.schemas.fields import Body, Id, Json, JsonObject, Time, Whole, storable_json
from app.domain.owners import Bank
from app.domain.pages import (
    CONTEXT_KEY,
    Abstract,
    Kind,
    Marked,
    MarkKind,
    Message,
    Page,
    Role,
    ToolCall,
    exchange,
    now,
    zone_at,
)
from app.domain.statements import MAX_DAYS
from app.services.transfer import Entry

VERSION = 3

AnyText = Annotated[str, BeforeValidator(lambda value: storable_json(value))]
Trait = Annotated[str, Field(pattern="^(skepticism|literalism|empathy)$")]
_AS_THEY_ARE = (
    "version",
    "kind",
    "title",
    "section",
    "conversation_id",
    "turn_number",
    "document_id",
    "key_part",
    "tags",
    "in_profile",
    "profile_choices",
    "follows_gap",
)
# Versions 1 and 2 have a retained page's mark in its key.
_MARK = re.compile(r"retained(:[0-9a-f]*){5}:[0-9a-f]{12}|heading:[0-9a-f]{24}:[0-9a-f]*")


class FirstLine(Body):
    format: Literal["gam"]
    version: Literal[1, 2, 3]
    exported_at: Time | None = None
    owner_id: Id
    display_name: AnyText | None = None
    mission: AnyText | None = None
    disposition: dict[Trait, Annotated[int, Field(ge=1, le=5)]] | None = None

    def bank(self) -> Bank:
        return Bank(self.display_name, self.mission, self.disposition)


class ExportedCall(Body):
    tool_name: AnyText
    arguments: Json = None
    result: Json = None


class ExportedMessage(Body):
    role: Role
    text: AnyText = ""
    speaker: AnyText | None = None
    tool_calls: list[ExportedCall] = []
    said_at: Time | None = None

    def message(self) -> Message:
        return Message(self.role, self.text, self.speaker, _calls(self.tool_calls), self.said_at)


class ExportedMark(Body):
    text: AnyText
    kind: MarkKind = "lasts"
    days: Annotated[int, Field(ge=1, le=MAX_DAYS)] | None = None
    compared: list[UUID] = []
    replaces: list[UUID] = []

    def marked(self) -> Marked:
        ids = ([str(one) for one in own] for own in (self.compared, self.replaces))
        return Marked(self.text, self.kind, self.days, *ids)


class ExportedAbstract(Body):
    summary: AnyText
    headers: list[AnyText] = []
    model: AnyText | None = None
    # Version 2 has the words of the marks alone.
    statements: list[AnyText] = []
    marks: list[ExportedMark] | None = None
    sources: list[UUID] = []

    def abstract(self) -> Abstract:
        marks = [Marked(text) for text in self.statements] or None
        if self.marks is not None:
            marks = [one.marked() for one in self.marks]
        return Abstract(self.summary, self.headers, self.model, marks)


class PageLine(Body):
    type: Literal["page"]
    page_id: UUID
    created_at: Time
    stored_at: Time
    user_message: AnyText = ""
    assistant_message: AnyText = ""
    tool_calls: list[ExportedCall] = []
    conversation_id: Id | None = None
    turn_number: Whole | None = None
    document_id: Id | None = None
    idempotency_key: Id | None = None
    tags: list[Id] = []
    metadata: JsonObject = {}
    abstract: ExportedAbstract | None = None
    # From here, since version 2.
    kind: Kind = "turn"
    title: AnyText | None = None
    section: list[AnyText] = []
    # Left out where the two parties' fields say it all.
    messages: list[ExportedMessage] = []
    utc_offset: Annotated[int, Field(gt=-86_400, lt=86_400)] = 0
    in_profile: bool | None = None
    key_part: Whole = 0
    fingerprint: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None = None
    mark: Id | None = None
    # Since version 3.
    version: Whole = 1
    profile_choices: dict[AnyText, bool] = {}
    follows_gap: bool = False

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        said = self.user_message.strip() or self.assistant_message.strip()
        if not (said or self.tool_calls or self.messages):
            raise ValueError("user_message and assistant_message are both empty")
        return self

    def entry(self) -> Entry:
        key, written, metadata = self.idempotency_key, self.abstract, dict(self.metadata)
        mark = self.mark or (key if key and _MARK.fullmatch(key) else None)
        context = metadata.get(CONTEXT_KEY)
        page = Page(
            **{name: getattr(self, name) for name in _AS_THEY_ARE},
            id=self.page_id,
            messages=self._messages(is_retained=bool(mark and not self.mark)),
            said_at=self.created_at.astimezone(zone_at(self.utc_offset)),
            stored_at=self.stored_at,
            context=metadata.pop(CONTEXT_KEY) if context and isinstance(context, str) else None,
            metadata=metadata,
            idempotency_key=None if key == mark else key,
            first_fingerprint=bytes.fromhex(self.fingerprint) if self.fingerprint else None,
            mark=mark,
            abstract=written.abstract() if written else None,
        )
        return Entry(page, written.sources if written else ())

    def _messages(self, *, is_retained: bool) -> list[Message]:
        if self.messages:
            return [message.message() for message in self.messages]
        calls = _calls(self.tool_calls)
        if not is_retained:
            return exchange(self.user_message, self.assistant_message, calls)
        between = map(_retained_message, calls)
        return [*exchange(self.user_message), *between, *exchange("", self.assistant_message)]


def _retained_message(call: ToolCall) -> Message:
    """Version 1 wrote what neither party of a transcript said as a call named after its role."""
    match call:
        case ToolCall("system" | "heading" | "tool" as role, None, str(text)) if text:
            return Message(role, text)
    return Message("assistant", tool_calls=[call])


class LastLine(Body):
    type: Literal["end"]
    pages: Whole


def first_line(owner_id: str, bank: Bank) -> dict[str, Any]:
    about = {"format": "gam", "version": VERSION, "exported_at": now().isoformat()}
    return {**about, "owner_id": owner_id, **vars(bank)}


def page_line(entry: Entry) -> dict[str, Any]:
    page, sources = entry.page, {"sources": [str(source) for source in entry.sources]}
    plain = exchange(page.user_message, page.assistant_message, page.tool_calls)
    kept = page.first_fingerprint
    return {
        "type": "page",
        "page_id": str(page.id),
        "created_at": page.said_at.astimezone(UTC).isoformat(),
        "utc_offset": page.utc_offset,
        "stored_at": page.stored_at.isoformat(),
        "user_message": page.user_message,
        "assistant_message": page.assistant_message,
        "tool_calls": [vars(call) for call in page.tool_calls],
        "messages": []
        if list(page.messages) == plain
        else [one.as_json() for one in page.messages],
        **{name: getattr(page, name) for name in _AS_THEY_ARE},
        "idempotency_key": page.idempotency_key,
        "fingerprint": kept.hex() if kept and kept != page.fingerprint() else None,
        "mark": page.mark,
        "metadata": page.full_metadata,
        "abstract": asdict(page.abstract) | sources if page.abstract else None,
    }


def _calls(calls: list[ExportedCall]) -> list[ToolCall]:
    return [ToolCall(**vars(call)) for call in calls]


class ImportResponse(BaseModel):
    success: bool
    created: Annotated[int, Field(description="Pages stored, or that a dry run would store.")]
    existing: Annotated[int, Field(description="Pages that were already there.")]
