"""Boolean filters on tags."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from app.api.schemas.fields import Tags
from app.domain.filters import TagGroup, TagMatch, TagsMatch

MAX_DEPTH = 10
MAX_GROUPS = 200


class TagFilter(BaseModel):
    """Give one of `tags`, `and`, `or` and `not`."""

    # A misspelt part must not widen the filter.
    model_config = ConfigDict(extra="forbid")

    tags: Tags | None = None
    match: TagsMatch | None = Field(None, description="Left out, `any_strict`.")
    resolve: Literal["exact", "fuzzy"] | None = Field(None, description="`fuzzy` is refused.")
    all_of: "list[TagFilter] | None" = Field(None, alias="and")
    any_of: "list[TagFilter] | None" = Field(None, alias="or")
    negated: "TagFilter | None" = Field(None, alias="not")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if sum(p is not None for p in (self.tags, self.all_of, self.any_of, self.negated)) != 1:
            raise ValueError("give exactly one of tags, and, or and not")
        if self.resolve == "fuzzy":
            raise ValueError("GAM does not offer resolve: fuzzy; tags are compared exactly")
        return self

    def condition(self) -> TagMatch | TagGroup:
        if self.tags is not None:
            return TagMatch(self.tags, self.match or "any_strict")
        if self.negated is not None:
            return TagGroup("not", [self.negated.condition()])
        parts = [part.condition() for part in self.all_of or self.any_of or []]
        return TagGroup("or" if self.all_of is None else "and", parts)


def _bounded(groups: Any) -> Any:
    level, count = groups if isinstance(groups, list) else [], 0
    for _ in range(MAX_DEPTH):
        count += len(level)
        if count > MAX_GROUPS:
            raise ValueError(f"holds more than the limit of {MAX_GROUPS} groups")
        level = [
            part
            for group in level
            if isinstance(group, dict)
            for inner in map(group.get, ("and", "or", "not"))
            if inner is not None
            for part in (inner if isinstance(inner, list) else [inner])
        ]
    if level:
        raise ValueError(f"is nested deeper than the limit of {MAX_DEPTH} levels")
    return groups


TagGroups = Annotated[
    list[TagFilter], BeforeValidator(_bounded), Field(description="All of them must hold.")
]
