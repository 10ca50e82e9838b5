"""What the routes that list and count take and give."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, Json, WithJsonSchema

from app.api.schemas.fields import Id, JsonObject, QueryString
from app.api.schemas.filters import Filters
from app.api.schemas.memorize import OwnerField
from app.api.schemas.zones import TimeZone
from app.domain.owners import Owner
from app.domain.pages import EnrichmentState, Kind, Page, Role
from app.repository.pages.overview import ConversationInfo, DocumentInfo, TimelinePeriod, Unit
from app.text.extractive import abstract_of
from app.text.layout import whole_page

JsonText = Annotated[Json[JsonObject] | None, WithJsonSchema({"type": "string"})]
# It may hold an id and more, so it can be longer than an `Id`.
Cursor = Annotated[
    str | None, Field(pattern=r"^[^\x00]*$", description="The `next_cursor` of the answer before.")
]
Limit = Annotated[int, Field(ge=1, le=1_000)]


class OwnerQuery(QueryString):
    owner_id: OwnerField = None


class OwnersQuery(QueryString):
    search: Annotated[
        Id | None, Field(description="Only names that hold this, whatever the case and accents.")
    ] = None
    cursor: Cursor = None
    limit: Limit = 100


class FilterQuery(Filters, OwnerQuery):
    metadata: JsonText = Field(None, description="A JSON object that the page's must contain.")


class TimelineQuery(FilterQuery):
    timezone: TimeZone = None
    unit: Literal["day", "week", "month", "year"] | None = Field(
        None, description="Left out, the finest that needs about 100 periods or fewer."
    )


class ListingQuery(FilterQuery):
    cursor: Cursor = None
    limit: Limit = 50


class PagesQuery(FilterQuery):
    order: Literal["newest", "oldest"] = "newest"
    cursor: Cursor = None
    limit: Limit = 50


class OwnerInfo(BaseModel):
    owner_id: str
    page_count: int
    first_created_at: datetime | None
    last_created_at: datetime | None
    mission: str | None

    @classmethod
    def of(cls, owner: Owner) -> Self:
        times = {"first_created_at": owner.first_said_at, "last_created_at": owner.last_said_at}
        return cls.model_validate(vars(owner) | times)


class OwnerList(BaseModel):
    owners: list[OwnerInfo]
    next_cursor: str | None


class Timeline(BaseModel):
    unit: Unit
    periods: Annotated[list[TimelinePeriod], Field(description="Those with pages.")]


class ConversationList(BaseModel):
    conversations: list[ConversationInfo]
    next_cursor: str | None


class DocumentList(BaseModel):
    documents: list[DocumentInfo]
    next_cursor: str | None


class ToolCallInfo(BaseModel):
    tool_name: str
    arguments: Any
    result: Any


class MessageInfo(BaseModel):
    role: Role
    content: str
    name: Annotated[str | None, Field(description="The speaker.")]
    tool_calls: list[ToolCallInfo]
    timestamp: datetime | None


class AbstractInfo(BaseModel):
    summary: str
    headers: list[str]
    source: Literal["extractive", "llm"]
    model: str | None


class PageInfo(BaseModel):
    page_id: UUID
    owner_id: str
    version: Annotated[int, Field(description="Rises whenever the page changes.")]
    kind: Kind
    title: str | None
    section: Annotated[
        list[str],
        Field(description="The page marker, headings and table header that it stands under."),
    ]
    content: Annotated[str, Field(description="The whole page, as research shows it.")]
    text: Annotated[str | None, Field(description="Of a note.")]
    messages: list[MessageInfo]
    user_message: str
    assistant_message: str
    tool_calls: list[ToolCallInfo]
    created_at: Annotated[datetime, Field(description="When it was said.")]
    utc_offset: Annotated[int, Field(description="Of its `timestamp`, in seconds.")]
    stored_at: datetime
    conversation_id: str | None
    turn_number: int | None
    document_id: str | None
    tags: list[str]
    metadata: dict[str, Any]
    in_profile: bool | None
    profile_choices: Annotated[
        dict[str, bool], Field(description="Its words that were pinned (true) or removed (false).")
    ]
    abstract: AbstractInfo
    enrichment: EnrichmentState

    @classmethod
    def of(cls, owner_id: str, page: Page) -> Self:
        abstract = abstract_of(page)
        source = "extractive" if abstract.model is None else "llm"
        messages = [
            vars(one) | {"content": one.text, "name": one.speaker, "timestamp": one.said_at}
            for one in page.messages
        ]
        # The other fields have the page's own names.
        renamed = {
            "page_id": page.id,
            "owner_id": owner_id,
            "content": whole_page(page),
            "text": page.user_message if page.kind == "note" else None,
            "messages": messages,
            "created_at": page.said_at.astimezone(UTC),
            "metadata": page.full_metadata,
            "abstract": vars(abstract) | {"source": source},
        }
        same = {name: getattr(page, name) for name in cls.model_fields.keys() - renamed.keys()}
        return cls.model_validate(renamed | same, from_attributes=True)


class PageList(BaseModel):
    pages: list[PageInfo]
    next_cursor: str | None


class PageCount(BaseModel):
    page_count: int
