"""What `/profile` takes and gives."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from app.api.schemas.fields import Body, MaxTokens, QueryString
from app.api.schemas.memorize import OwnerField
from app.domain.statements import PROFILE_TOKENS


class _Options(BaseModel):
    owner_id: OwnerField = None
    max_tokens: MaxTokens = PROFILE_TOKENS
    include_ids: bool = Field(False, description="Name each statement's page in the context.")


class ProfileQuery(_Options, QueryString):
    pass


class ProfileRequest(_Options, Body):
    pass


class ProfileStatement(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    text: Annotated[str, Field(description="A quotation from its page.")]
    page_id: UUID
    said_at: datetime
    speaker: str | None
    pinned: Annotated[bool, Field(description="Whether its page has `in_profile: true`.")]


class ProfileResponse(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    statements: Annotated[list[ProfileStatement], Field(description="The most important first.")]
    formatted_context: Annotated[str, Field(description="Ready for a prompt.")]
    total_tokens: int
