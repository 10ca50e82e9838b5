"""What `/research` takes and gives."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from app.api.schemas.fields import AnyCase, Body, Id, MaxTokens, QueryText, Tags, Text, Time
from app.api.schemas.memorize import OwnerField
from app.models import Budget, Filter, Findings, Question, TagMatch, TagsMatch
from app.retrieval.terms import matching_words


class QuestionBody(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "query": "Where do I live?"}]}
    )

    owner_id: OwnerField = None
    query: QueryText
    max_tokens: MaxTokens | None = Field(None, description="The most that the context may hold.")
    budget: Annotated[Budget | None, AnyCase] = Field(
        None,
        description="`low` is the quickest search and `mid` the best; `high` runs the research"
        " agent. Left out, `high` if the server has an LLM, else `mid`.",
    )
    recent_context: Text | None = Field(None, description="The conversation so far.")
    tags: Tags = []
    tags_match: Annotated[TagsMatch, AnyCase] = "any"
    conversation_id: Id | None = None
    after: Time | None = None
    before: Time | None = None
    now: Time | None = Field(None, description='What "last week" is counted from.')
    include_ids: bool = Field(False, description="Name each page in its heading of the context.")

    def question(self, owner_id: str) -> Question:
        by_tags = self.tags or self.tags_match == "exact"
        return Question(
            owner_id=owner_id,
            query=self.query,
            max_tokens=self.max_tokens,
            budget=self.budget,
            recent_context=self.recent_context,
            now=self.now,
            with_ids=self.include_ids,
            filter=Filter(
                tags=TagMatch(self.tags, self.tags_match) if by_tags else None,
                conversation_id=self.conversation_id,
                after=self.after,
                before=self.before,
            ),
        )


class ResearchRequest(QuestionBody):
    trace: bool = Field(False, description="Also give each step, and why each page was found.")


class _FromDomain(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class ResearchPage(_FromDomain):
    page_id: UUID
    content: str
    token_count: int
    relevance_score: float
    retrieved_by: list[str]
    created_at: Annotated[datetime, Field(description="When it was said.")]
    conversation_id: str | None
    tags: list[str]
    metadata: dict[str, Any]


class TraceStep(_FromDomain):
    name: str
    duration_ms: float
    prompt_tokens: int
    completion_tokens: int
    detail: dict[str, Any]


class Explanation(BaseModel):
    page_id: UUID
    signals: Annotated[dict[str, float], Field(description="Each signal's share of the score.")]
    matching_words: list[str]


def shares(signals: Mapping[str, float]) -> dict[str, float]:
    parts = {name: part for name, part in signals.items() if part > 0}
    return {name: round(part / sum(parts.values()), 3) for name, part in parts.items()}


class ResearchResponse(BaseModel):
    pages: list[ResearchPage]
    page_count: int
    total_tokens: int
    iterations: int
    duration_ms: float
    formatted_context: Annotated[str, Field(description="Ready for a prompt.")]
    summary: str | None
    degraded: Annotated[list[str], Field(description="What was skipped, and why.")]
    trace: list[TraceStep] | None = None
    explanations: Annotated[
        list[Explanation] | None, Field(description="With `trace`, why each page was found.")
    ] = None

    @classmethod
    def of(cls, findings: Findings, *, trace: bool) -> Self:
        return cls.model_validate(
            {
                "pages": findings.pages,
                "page_count": len(findings.pages),
                "total_tokens": findings.total_tokens,
                "iterations": findings.iterations,
                "duration_ms": findings.duration_ms,
                "formatted_context": findings.formatted_context,
                "summary": findings.summary,
                "degraded": findings.degraded,
                "trace": findings.steps if trace else None,
                "explanations": _explanations(findings) if trace else None,
            }
        )


def _explanations(findings: Findings) -> list[Explanation]:
    asked = findings.terms
    return [
        Explanation(
            page_id=page.page_id,
            signals=shares(page.signals),
            matching_words=matching_words(page.content, asked),
        )
        for page in findings.pages
    ]
