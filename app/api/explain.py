"""The route that tells why pages were left out of a research."""

from typing import Annotated, Self
from uuid import UUID

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.api.caller import Caller
from app.api.schemas.research import Explanation, QuestionBody, ResearchPage, shares
from app.services.explain import Outcome, Verdict, explain_page, near_misses

router = APIRouter(tags=["memory"])


class ExplainRequest(QuestionBody):
    page_id: UUID | None = Field(None, description="Left out, the ten nearest misses.")


class PageVerdict(Explanation):
    outcome: Outcome
    page: Annotated[ResearchPage | None, Field(description="Null if it was not ranked.")]

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        page = verdict.page
        return cls(
            page_id=verdict.page_id,
            outcome=verdict.outcome,
            signals=shares(page.signals if page else {}),
            matching_words=verdict.matching_words,
            page=ResearchPage.model_validate(page) if page else None,
        )


class ExplainResponse(BaseModel):
    verdicts: list[PageVerdict]
    min_relevance_score: float


@router.post("/research/explain", operation_id="explain", summary="Tell why pages are left out")
async def post_explain(body: ExplainRequest, call: Caller) -> ExplainResponse:
    """It never calls an LLM: for the budget `high`, it explains the agent's first search."""
    question = body.question(call.access.reading(body.owner_id))
    if body.page_id:
        verdicts = [await explain_page(call.gam, question, body.page_id)]
    else:
        verdicts = await near_misses(call.gam, question)
    return ExplainResponse(
        verdicts=[PageVerdict.of(verdict) for verdict in verdicts],
        min_relevance_score=call.gam.settings.research.min_relevance_score,
    )
