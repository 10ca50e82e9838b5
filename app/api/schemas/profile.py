"""What `/profile` takes and gives."""

from datetime import datetime
from typing import Annotated, ClassVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from app.api.schemas.fields import Body, MaxTokens, PinnedText, QueryString, Time
from app.api.schemas.memorize import OwnerField
from app.domain.statements import PROFILE_TOKENS


class _Options(BaseModel):
    owner_id: OwnerField = None
    max_tokens: MaxTokens = PROFILE_TOKENS
    include_ids: bool = Field(False, description="Name each statement's page in the context.")


class ProfileQuery(_Options, QueryString):
    now: Time | None = Field(None, description="States that are over by this time are left out.")


class ProfileRequest(_Options, Body):
    pass


class ProfileStatement(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    statement_id: Annotated[UUID, Field(description="It survives a rebuild, export and import.")]
    text: Annotated[str, Field(description="A quotation from its page.")]
    question: Annotated[str | None, Field(description="The question that `text` answers.")]
    earlier: Annotated[str | None, Field(description="Earlier words that `text` refers to.")]
    page_id: UUID
    said_at: datetime
    speaker: str | None
    pinned: Annotated[bool, Field(description="Whether it, or its whole page, was pinned.")]
    is_outdated: Annotated[
        bool,
        Field(description="True if the previous entry is newer, and may have changed this one."),
    ]
    until: Annotated[
        datetime | None, Field(description="When a temporary statement leaves the profile.")
    ]


class ProfileResponse(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    statements: Annotated[list[ProfileStatement], Field(description="The most important first.")]
    formatted_context: Annotated[str, Field(description="Ready for a prompt.")]
    total_tokens: int
    omitted: Annotated[int, Field(description="How many lines did not fit in `max_tokens`.")]


class ChoiceRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "in_profile": False}]}
    )
    takes_null: ClassVar = {"in_profile"}

    owner_id: OwnerField = None
    in_profile: bool | None = Field(
        description="True pins the line, false removes it with its repeats, and null undoes either."
    )


class PinRequest(Body):
    owner_id: OwnerField = None
    page_id: UUID
    text: Annotated[
        PinnedText,
        Field(description="Exact words from one of the page's messages. Withheld words get a 409."),
    ]


class ChoiceResponse(BaseModel):
    statement_id: UUID
    in_profile: bool | None


class WithheldInfo(BaseModel):
    """A request, made in a chat, to forget something."""

    model_config = ConfigDict(from_attributes=True)

    statement_id: UUID
    text: Annotated[str, Field(description="The request, as a quotation from its page.")]
    page_id: UUID
    said_at: datetime
    speaker: str | None
    about: Annotated[list[str], Field(description="The earlier words that it points to.")]
    page_ids: Annotated[
        list[UUID],
        Field(description="All that it withholds. Give them to `/forget` to delete them."),
    ]


class WithheldList(BaseModel):
    withheld: Annotated[list[WithheldInfo], Field(description="The newest first.")]


class RestoreResponse(BaseModel):
    success: bool
