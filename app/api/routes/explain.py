"""The route that tells why pages were left out of a research."""

from typing import Annotated, Any, Self
from uuid import UUID

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.caller import Caller
from app.api.schemas.research import Explanation, QuestionBody, ResearchPage, shares
from app.services.explain import Outcome, Verdict, explain_page, near_misses
from app.services.remedies import Changes
from app.services.research import bounds

router = APIRouter(tags=["memory"])


class ExplainRequest(QuestionBody):
    page_id: UUID | None = Field(None, description="Left out, the ten nearest misses.")

    def changed_by(self, changes: Changes) -> Changes:
        """Those that make a difference to it."""
        # By itself, a `tags_match` of `exact` is a filter too.
        if "tags" in changes:
            changes = changes | {"tags_match": None}
        return {
            name: value
            for name, value in changes.items()
            if value != (getattr(self, name) if name in self.model_fields_set else None)
        }


class PageVerdict(Explanation):
    outcome: Outcome
    page: Annotated[
        ResearchPage | None,
        Field(description="Its best stretch and score. Null if nothing in it can be searched."),
    ]
    excluded_by: Annotated[list[str], Field(description="The filters that it does not pass.")]
    tokens_needed: Annotated[
        int | None, Field(description="For `no_room`, a `max_tokens` with which it is returned.")
    ]
    remedy: Annotated[
        dict[str, Any] | None,
        Field(description="Changes to the request with which `/research` was seen to return it."),
    ]

    @classmethod
    def of(cls, verdict: Verdict, body: ExplainRequest) -> Self:
        told = {
            "signals": shares(verdict.page.signals if verdict.page else {}),
            "tokens_needed": verdict.tokens_needed,
            "remedy": verdict.remedy and body.changed_by(verdict.remedy),
        }
        return cls.model_validate(vars(verdict) | told)


class ExplainResponse(BaseModel):
    verdicts: list[PageVerdict]
    min_relevance_score: float
    max_tokens: int


@router.post("/research/explain", operation_id="explain", summary="Tell why pages are left out")
async def post_explain(body: ExplainRequest, call: Caller) -> ExplainResponse:
    """It never calls an LLM: for the budget `high`, it explains the agent's first search."""
    question = await body.question(call.access)
    if body.page_id:
        verdicts = [await explain_page(call.gam, question, body.page_id)]
    else:
        verdicts = await near_misses(call.gam, question)
    floor, max_tokens = bounds(call.gam, question)
    return ExplainResponse(
        verdicts=[PageVerdict.of(verdict, body) for verdict in verdicts],
        min_relevance_score=floor,
        max_tokens=max_tokens,
    )
