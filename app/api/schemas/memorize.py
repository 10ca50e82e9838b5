"""What `/memorize` takes and gives."""

from typing import Annotated, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app import limits
from app.api.schemas.fields import Body, Id, Json, JsonObject, Tags, Text, Time, Whole
from app.models import ToolCall, Turn

OwnerField = Annotated[
    Id | None, Field(description="Whose memory. May be left out under `X-GAM-Owner`.")
]
WaitField = Annotated[
    bool, Field(description="Also wait, for a bounded time, for vectors and the abstract.")
]


class ToolCallBody(Body):
    tool_name: Annotated[Text, Field(min_length=1)]
    arguments: Json = None
    result: Json = None


class TurnBody(Body):
    owner_id: OwnerField = None
    user_message: Text = ""
    assistant_message: Text = ""
    timestamp: Time | None = Field(None, description="When it was said. Left out, now.")
    conversation_id: Id | None = None
    turn_number: Whole | None = None
    tool_calls: Annotated[list[ToolCallBody], Field(max_length=limits.MAX_TOOL_CALLS)] = []
    metadata: JsonObject = {}
    tags: Tags = []
    idempotency_key: Id | None = Field(
        None, description="A repeat gives the first page; with other content, a 409."
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.user_message.strip() or self.assistant_message.strip() or self.tool_calls):
            raise ValueError("user_message and assistant_message are both empty; give one or both")
        return self

    def turn(self, owner_id: str) -> Turn:
        return Turn(
            owner_id=owner_id,
            user_message=self.user_message,
            assistant_message=self.assistant_message,
            said_at=self.timestamp,
            conversation_id=self.conversation_id,
            turn_number=self.turn_number,
            tool_calls=[ToolCall(c.tool_name, c.arguments, c.result) for c in self.tool_calls],
            metadata=self.metadata,
            tags=self.tags,
            idempotency_key=self.idempotency_key,
        )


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
    page_id: UUID
    created: Annotated[bool, Field(description="False if the idempotency key was used before.")]


class MemorizeResponse(StoredPage):
    success: bool


class MemorizeBatchResponse(BaseModel):
    success: bool
    pages: Annotated[list[StoredPage], Field(description="One for each turn, in order.")]
    page_ids: list[UUID]
    created: Annotated[int, Field(description="How many of them are new.")]
