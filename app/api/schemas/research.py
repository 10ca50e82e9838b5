"""What `/research` takes and gives."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, Self
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.api.schemas.fields import AnyCase, Body, Id, MaxTokens, QueryText, Text, Time
from app.api.schemas.filters import Filters
from app.api.schemas.memorize import OwnerField
from app.api.schemas.messages import ChatMessage, entries
from app.api.schemas.zones import TimeZone
from app.domain.limits import MAX_MESSAGES, MAX_OWNERS_SEARCHED, MAX_PAGE_IDS
from app.domain.pages import Kind, Message, exchange
from app.domain.research import Budget, Findings, Question
from app.services.access import Access
from app.text.terms import matching_words
from app.transcripts.requests import split_request
from app.transcripts.turns import in_order


class QuestionBody(Filters, Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"owner_id": "user-1", "query": "Where do I live?"}]}
    )

    owner_id: OwnerField = None
    owner_ids: Annotated[list[Id], Field(min_length=1, max_length=MAX_OWNERS_SEARCHED)] | None = (
        Field(
            None,
            description="In place of `owner_id`: several owners, whose results are ranked together"
            " and share `max_tokens`. The key must allow each. If this is left out, a pinned owner"
            " is searched together with its shared owners.",
        )
    )
    query: QueryText | None = None
    messages: list[ChatMessage] = Field(
        [],
        max_length=MAX_MESSAGES,
        description="In place of `query`: the chat so far, in any form that `/memorize` takes. GAM"
        " searches for the last user message that has text, and reads only the two ends of one"
        " over 200,000 characters. Tool results do not count as user messages, and a chat with no"
        " user message gets a 422. Text that is in the chat, including its system messages and"
        " tool calls, is not returned.",
    )
    page_ids: Annotated[list[UUID], Field(min_length=1, max_length=MAX_PAGE_IDS)] | None = Field(
        None,
        description="Search only these pages. If they have at most 1,000 passages, every passage"
        " is scored.",
    )
    exclude_page_ids: list[UUID] = Field(
        [],
        max_length=MAX_PAGE_IDS,
        description="Pages to leave out, such as those already in the model's prompt. This does"
        " not change the profile.",
    )
    max_tokens: MaxTokens | None = Field(
        None,
        description="The largest size of the context. Left out, 8,000 or the server's setting.",
    )
    budget: Annotated[Budget | None, AnyCase] = Field(
        None,
        description="`low` is the quickest search and `mid` the best; `high` runs the research"
        " agent. Left out, `high` if the server has an LLM, else `mid`.",
    )
    recent_context: Text | None = Field(
        None,
        description="The earlier chat as plain text. GAM reads it as one message before"
        " `messages`, and does not return text that is in it.",
    )
    min_relevance: Annotated[float, Field(ge=0, le=1, strict=True)] | None = Field(
        None, description="The lowest score to return. Left out, 0.3 or the server's setting."
    )
    now: Time | None = Field(
        None,
        description='The time from which "last week" is counted. Without `timezone`, days are read'
        " at this time's offset, or at each page's own offset if this is UTC or left out.",
    )
    timezone: TimeZone = None
    include_ids: bool = Field(False, description="Name each page in its heading of the context.")
    profile: bool = Field(
        False, description="Open the context with the profile, in up to half of `max_tokens`."
    )

    @model_validator(mode="after")
    def _one_way_to_name_owners(self) -> Self:
        if self.owner_id and self.owner_ids:
            raise ValueError("give owner_id or owner_ids, and not both")
        return self

    @model_validator(mode="after")
    def _one_way_to_ask(self) -> Self:
        if self.query and self.messages:
            raise ValueError("give query or messages, and not both")
        if not (self.query or self.messages):
            raise ValueError("query: required, or else messages")
        return self

    async def question(self, access: Access) -> Question:
        several = [access.reading(one, "owner_ids") for one in dict.fromkeys(self.owner_ids or ())]
        owner_ids = several or access.searching(self.owner_id)
        query, chat = (self.query, []) if self.query else await asyncio.to_thread(self._request)
        return Question(
            owner_ids=owner_ids,
            shared=access.shared,
            min_relevance=self.min_relevance,
            query=query,
            max_tokens=self.max_tokens,
            budget=self.budget,
            chat=[*exchange(self.recent_context or ""), *chat],
            excluded=self.exclude_page_ids,
            now=self.now,
            timezone=ZoneInfo(self.timezone) if self.timezone else None,
            with_ids=self.include_ids,
            with_profile=self.profile,
            filter=replace(self.filter(), page_ids=self.page_ids),
        )

    def _request(self) -> tuple[str, list[Message]]:
        return split_request(in_order(entries(self.messages, "messages")))


class ResearchRequest(QuestionBody):
    trace: bool = Field(False, description="Also give each step, and why each page was found.")


class _FromDomain(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class ResearchPage(_FromDomain):
    page_id: UUID
    owner_id: str
    kind: Kind
    title: str | None
    document_id: str | None
    content: Annotated[
        str, Field(description="The excerpt. `/pages/{page_id}` has the whole page.")
    ]
    token_count: int
    relevance_score: Annotated[float, Field(description="From 0 to 1.")]
    retrieved_by: Annotated[
        list[str],
        Field(
            description="The ranking signals that found it, such as `keyword`, `vector` and"
            " `statement`. `summary` and `headers` mean that its abstract matched, and `agent` that"
            " the research agent found it. `neighbours` also marks a turn that another result"
            " needs, and `later` a correction of another result, whatever their own scores."
        ),
    ]
    repeats: Annotated[int, Field(description="How many similar pages it represents.")]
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
    signals: Annotated[
        dict[str, float], Field(description="Each signal's share of what raised the score.")
    ]
    matching_words: list[str]


def shares(signals: Mapping[str, float]) -> dict[str, float]:
    parts = {name: part for name, part in signals.items() if part > 0}
    return {name: round(part / sum(parts.values()), 3) for name, part in parts.items()}


class ResearchResponse(BaseModel):
    pages: Annotated[list[ResearchPage], Field(description="The excerpts, best first.")]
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
        traced = {"trace": findings.steps, "explanations": _explanations(findings)} if trace else {}
        return cls.model_validate(vars(findings) | traced | {"page_count": len(findings.pages)})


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
