"""What `/owners` and `/pages` take and give."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field

from app.agents.extractive import abstract_of
from app.agents.formatting import whole_turn
from app.api.schemas.fields import Id, QueryString, Time
from app.api.schemas.memorize import OwnerField
from app.models import EnrichmentState, Filter, Owner, Page

Cursor = Annotated[Id | None, Field(description="The `next_cursor` of the answer before.")]


class OwnerQuery(QueryString):
    owner_id: OwnerField = None


class OwnersQuery(QueryString):
    search: Annotated[Id | None, Field(description="Only names that hold this, in any case.")] = (
        None
    )
    cursor: Cursor = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100


class FilterQuery(OwnerQuery):
    conversation_id: Id | None = None
    after: Time | None = None
    before: Time | None = None

    def filter(self) -> Filter:
        return Filter(conversation_id=self.conversation_id, after=self.after, before=self.before)


class PagesQuery(FilterQuery):
    order: Literal["newest", "oldest"] = "newest"
    cursor: Cursor = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 50


class OwnerInfo(BaseModel):
    owner_id: str
    page_count: int
    first_created_at: datetime | None
    last_created_at: datetime | None
    mission: str | None

    @classmethod
    def of(cls, owner: Owner) -> Self:
        return cls(
            owner_id=owner.owner_id,
            page_count=owner.page_count,
            first_created_at=owner.first_said_at,
            last_created_at=owner.last_said_at,
            mission=owner.mission,
        )


class OwnerList(BaseModel):
    owners: list[OwnerInfo]
    next_cursor: str | None


class ToolCallInfo(BaseModel):
    tool_name: str
    arguments: Any
    result: Any


class AbstractInfo(BaseModel):
    summary: str
    headers: list[str]
    source: Literal["extractive", "llm"]
    model: str | None


class PageInfo(BaseModel):
    page_id: UUID
    owner_id: str
    content: Annotated[str, Field(description="The whole turn, as research shows it.")]
    user_message: str
    assistant_message: str
    tool_calls: list[ToolCallInfo]
    created_at: Annotated[datetime, Field(description="When it was said.")]
    stored_at: datetime
    conversation_id: str | None
    turn_number: int | None
    document_id: str | None
    tags: list[str]
    metadata: dict[str, Any]
    abstract: AbstractInfo
    enrichment: EnrichmentState

    @classmethod
    def of(cls, page: Page) -> Self:
        turn, abstract = page.turn, abstract_of(page)
        return cls(
            page_id=page.id,
            owner_id=turn.owner_id,
            content=whole_turn(turn),
            user_message=turn.user_message,
            assistant_message=turn.assistant_message,
            tool_calls=[ToolCallInfo(**vars(call)) for call in turn.tool_calls],
            created_at=page.said_at,
            stored_at=page.stored_at,
            conversation_id=turn.conversation_id,
            turn_number=turn.turn_number,
            document_id=turn.document_id,
            tags=list(turn.tags),
            metadata=dict(turn.metadata),
            abstract=AbstractInfo(
                summary=abstract.summary,
                headers=list(abstract.headers),
                source="extractive" if abstract.model is None else "llm",
                model=abstract.model,
            ),
            enrichment=page.enrichment,
        )


class PageList(BaseModel):
    pages: list[PageInfo]
    next_cursor: str | None


class PageCount(BaseModel):
    page_count: int
