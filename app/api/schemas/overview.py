"""What `/timeline` and `/conversations` take and give."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field

from app.api.schemas.browse import FilterQuery
from app.repository.overview import Conversation, Unit


class TimelinePeriod(BaseModel):
    start: datetime
    end: Annotated[datetime, Field(description="Not included, like `before`.")]
    page_count: int


class Timeline(BaseModel):
    unit: Annotated[Unit, Field(description="The finest that needs about 100 periods or fewer.")]
    periods: Annotated[list[TimelinePeriod], Field(description="Those with pages, in UTC.")]


class ConversationsQuery(FilterQuery):
    cursor: Annotated[str | None, Field(description="The `next_cursor` of the answer before.")] = (
        None
    )
    limit: Annotated[int, Field(ge=1, le=1_000)] = 50


class ConversationInfo(BaseModel):
    conversation_id: str
    page_count: int
    first_created_at: datetime
    last_created_at: datetime
    opening: Annotated[str, Field(description="The first words of its first page.")]

    @classmethod
    def of(cls, conversation: Conversation) -> Self:
        return cls(
            conversation_id=conversation.conversation_id,
            page_count=conversation.page_count,
            first_created_at=conversation.first_said_at,
            last_created_at=conversation.last_said_at,
            opening=conversation.opening,
        )


class ConversationList(BaseModel):
    conversations: list[ConversationInfo]
    next_cursor: str | None
