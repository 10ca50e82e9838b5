"""What `/forget` and `/cleanup` take and give."""

from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app import limits
from app.api.schemas.fields import Body, Id, PlainBool, Time
from app.api.schemas.memorize import OwnerField
from app.models import Filter


class ForgetRequest(Body):
    """Give exactly one of `all: true`, `before`, `page_ids` and `conversation_id`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "before": "2025-01-01"}]}
    )

    owner_id: OwnerField = None
    all: PlainBool = False
    before: Time | None = None
    page_ids: Annotated[list[UUID], Field(min_length=1, max_length=limits.MAX_PAGE_IDS)] | None = (
        None
    )
    conversation_id: Id | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = [self.all, self.before, self.page_ids, self.conversation_id]
        if sum(map(bool, given)) != 1:
            raise ValueError("give exactly one of all: true, before, page_ids and conversation_id")
        return self

    def pages(self) -> Filter | None:
        """None for the whole owner."""
        if self.all:
            return None
        return Filter(
            before=self.before, page_ids=self.page_ids, conversation_id=self.conversation_id
        )


class ForgetResponse(BaseModel):
    success: bool
    deleted: Annotated[int, Field(description="How many pages.")]


class CleanupRequest(Body):
    """Give one of `max_age_days` and `before`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"max_age_days": 90}]})

    owner_id: Annotated[
        Id | None, Field(description="Left out, every owner that the key may change.")
    ] = None
    max_age_days: Annotated[float, Field(gt=0, le=365_000, strict=True)] | None = None
    before: Time | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.max_age_days is None) == (self.before is None):
            raise ValueError("give exactly one of max_age_days and before")
        return self


class CleanupResponse(ForgetResponse):
    before: datetime
