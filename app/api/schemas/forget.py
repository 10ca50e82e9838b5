"""What `/forget` and `/cleanup` take and give."""

from dataclasses import replace
from datetime import datetime
from typing import Annotated, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.api.schemas.browse import PageInfo
from app.api.schemas.fields import AnyCase, AnyOwner, Body, PlainBool, QueryText, Time
from app.api.schemas.filters import Filters
from app.api.schemas.memorize import OwnerField
from app.domain import limits
from app.domain.filters import TagsMatch
from app.services.forget import Selection


class ForgetRequest(Filters, Body):
    """Give `all: true` by itself, or any of the others, which must all hold."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "before": "2025-01-01"}]}
    )

    owner_id: OwnerField = None
    all: PlainBool = False
    page_ids: Annotated[list[UUID], Field(min_length=1, max_length=limits.MAX_PAGE_IDS)] | None = (
        None
    )
    tags_match: Annotated[TagsMatch, AnyCase] = "any_strict"
    containing: QueryText | None = Field(
        None, description="A phrase in a page's text, speakers, tool calls or title, in any case."
    )
    redact: PlainBool = Field(
        False, description="With `containing`: the phrase becomes `[removed]`, and the page stays."
    )
    dry_run: PlainBool = Field(False, description="Delete nothing, and show what would go.")

    @model_validator(mode="after")
    def _chooses_pages(self) -> Self:
        options = {"owner_id", "all", "redact", "dry_run", "tags_match"}
        given = sorted(self.model_fields_set - options)
        if self.redact and self.containing is None:
            raise ValueError("redact: needs the phrase to remove, as containing")
        for name in given:
            if not getattr(self, name):
                raise ValueError(f"{name}: is empty, which never means every page. Leave it out")
        if self.all == bool(given):
            raise ValueError(
                "give exactly one of all: true, and a choice of pages such as before, page_ids,"
                " conversation_id or containing"
            )
        return self

    def pages(self) -> Selection | None:
        """None for the whole owner."""
        if self.all:
            return None
        wanted = replace(self.filter(), page_ids=self.page_ids)
        return Selection(wanted, self.containing, self.redact)


class ForgetResponse(BaseModel):
    success: bool
    deleted: Annotated[int, Field(description="How many pages.")]
    redacted: Annotated[int | None, Field(description="With `redact`, how many pages.")] = None
    matched: Annotated[int | None, Field(description="In a dry run, how many would go.")] = None
    page_ids: Annotated[list[UUID] | None, Field(description="All of those.")] = None
    pages: Annotated[list[PageInfo] | None, Field(description="The newest of those.")] = None


class CleanupRequest(Body):
    """Give one of `max_age_days` and `before`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"max_age_days": 90}]})

    owner_id: AnyOwner = None
    max_age_days: Annotated[float, Field(gt=0, le=limits.MAX_AGE_DAYS, strict=True)] | None = None
    before: Time | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.max_age_days is None) == (self.before is None):
            raise ValueError("give exactly one of max_age_days and before")
        return self


class CleanupResponse(BaseModel):
    success: bool
    deleted: Annotated[int, Field(description="How many pages.")]
    before: datetime
