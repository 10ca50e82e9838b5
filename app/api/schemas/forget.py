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
    """Give `all: true` by itself, or choose pages by the other fields, which must all match.

    An empty list, object or phrase gets a 422.
    """

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "before": "2025-01-01"}]}
    )

    owner_id: OwnerField = None
    all: PlainBool = Field(False, description="Delete every page, and the owner and its mission.")
    page_ids: Annotated[list[UUID], Field(min_length=1, max_length=limits.MAX_PAGE_IDS)] | None = (
        Field(None, description="Ids of another owner's pages are ignored.")
    )
    tags_match: Annotated[TagsMatch, AnyCase] = "any_strict"
    containing: QueryText | None = Field(
        None,
        description="A phrase in a page's text, speakers, tool calls or title, or in the headings"
        " and table header above it. Case, spacing, the kind of apostrophe and JSON escapes are"
        " ignored. The phrase also matches inside words: put a space at an end to require a word"
        " boundary there.",
    )
    redact: PlainBool = Field(
        False,
        description="With `containing`: keep the pages, and replace the phrase with `[removed]`,"
        " also in their tags and metadata.",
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
    page_ids: Annotated[list[UUID] | None, Field(description="In a dry run, every match.")] = None
    pages: Annotated[
        list[PageInfo] | None, Field(description="In a dry run, the 20 matches stored last.")
    ] = None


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
