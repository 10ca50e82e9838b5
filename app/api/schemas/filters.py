"""The filters that searching, listing and forgetting share."""

from typing import Annotated

from pydantic import BaseModel, Field

from app.api.schemas.fields import AnyCase, Id, JsonObject, Tags, Time
from app.domain.filters import Filter, TagMatch, TagsMatch


class Filters(BaseModel):
    conversation_id: Id | None = None
    document_id: Id | None = None
    after: Time | None = Field(None, description="Pages said at this time or later.")
    before: Time | None = Field(None, description="Pages said strictly before this time.")
    tags: Tags = []
    tags_match: Annotated[TagsMatch, AnyCase] = "any"
    speaker: Id | None = Field(None, description="Pages with a message by this name, in any case.")
    metadata: JsonObject | None = Field(
        None, description="Pages whose metadata contains this object. In a URL, give it as JSON."
    )

    def filter(self) -> Filter:
        by_tags = self.tags or self.tags_match == "exact"
        return Filter(
            tags=TagMatch(self.tags, self.tags_match) if by_tags else None,
            conversation_id=self.conversation_id,
            document_id=self.document_id,
            after=self.after,
            before=self.before,
            speaker=self.speaker,
            metadata=self.metadata or None,
        )
