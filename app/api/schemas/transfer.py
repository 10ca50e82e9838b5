"""The lines of an export. Whatever GAM can store, they take: only a line's size is limited."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from app.api.schemas.fields import Body, Id, Json, JsonObject, Time, Whole, storable_json
from app.models import Abstract, Page, ToolCall, Turn
from app.repository.transfer import Entry, Profile

VERSION = 1

AnyText = Annotated[str, BeforeValidator(lambda value: storable_json(value))]
Trait = Annotated[str, Field(pattern="^(skepticism|literalism|empathy)$")]


class FirstLine(Body):
    format: Literal["gam"]
    version: Literal[1]
    exported_at: Time | None = None
    owner_id: Id
    display_name: AnyText | None = None
    mission: AnyText | None = None
    disposition: dict[Trait, Annotated[int, Field(ge=1, le=5)]] | None = None

    def profile(self, owner_id: str) -> Profile:
        return Profile(owner_id, self.display_name, self.mission, self.disposition)


class ExportedCall(Body):
    tool_name: AnyText
    arguments: Json = None
    result: Json = None


class ExportedAbstract(Body):
    summary: AnyText
    headers: list[AnyText] = []
    model: AnyText | None = None
    sources: list[UUID] = []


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

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.user_message.strip() or self.assistant_message.strip() or self.tool_calls):
            raise ValueError("user_message and assistant_message are both empty")
        return self

    def entry(self, owner_id: str) -> Entry:
        turn = Turn(
            owner_id=owner_id,
            user_message=self.user_message,
            assistant_message=self.assistant_message,
            said_at=self.created_at,
            conversation_id=self.conversation_id,
            turn_number=self.turn_number,
            tool_calls=[ToolCall(c.tool_name, c.arguments, c.result) for c in self.tool_calls],
            metadata=self.metadata,
            tags=self.tags,
            idempotency_key=self.idempotency_key,
            document_id=self.document_id,
        )
        written = self.abstract
        page = Page(
            id=self.page_id,
            turn=turn,
            said_at=self.created_at,
            stored_at=self.stored_at,
            abstract=Abstract(written.summary, written.headers, written.model) if written else None,
        )
        return Entry(page, written.sources if written else ())


class LastLine(Body):
    type: Literal["end"]
    pages: Whole


def first_line(profile: Profile, now: datetime) -> dict[str, Any]:
    return {"format": "gam", "version": VERSION, "exported_at": now.isoformat(), **vars(profile)}


def page_line(entry: Entry) -> dict[str, Any]:
    page, turn = entry.page, entry.page.turn
    sources = {"sources": [str(source) for source in entry.sources]}
    return {
        "type": "page",
        "page_id": str(page.id),
        "created_at": page.said_at.isoformat(),
        "stored_at": page.stored_at.isoformat(),
        "user_message": turn.user_message,
        "assistant_message": turn.assistant_message,
        "tool_calls": [vars(call) for call in turn.tool_calls],
        "conversation_id": turn.conversation_id,
        "turn_number": turn.turn_number,
        "document_id": turn.document_id,
        "idempotency_key": turn.idempotency_key,
        "tags": turn.tags,
        "metadata": turn.metadata,
        "abstract": vars(page.abstract) | sources if page.abstract else None,
    }


class ImportResponse(BaseModel):
    success: bool
    created: Annotated[int, Field(description="Pages stored, or that a dry run would store.")]
    existing: Annotated[int, Field(description="Pages that were already there.")]
