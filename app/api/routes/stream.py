"""Research as server-sent events."""

import asyncio
import logging
from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from app.api.caller import Caller
from app.api.problems import problem, problem_for
from app.api.schemas.research import ResearchRequest, ResearchResponse, TraceStep
from app.domain.errors import GamError
from app.domain.research import Question, Step
from app.services.research import research

router = APIRouter(tags=["memory"])

log = logging.getLogger(__name__)


async def _asked(body: ResearchRequest, call: Caller) -> tuple[Question, bool]:
    # A dependency, so that a refusal comes before the stream's 200 does.
    return await body.question(call.access), body.trace


@router.post(
    "/research/stream",
    operation_id="researchStream",
    summary="Research, step by step",
    response_class=EventSourceResponse,
)
async def post_research_stream(
    asked: Annotated[tuple[Question, bool], Depends(_asked)], call: Caller
) -> AsyncIterable[ServerSentEvent]:
    """A `step` event as each step ends, then one `result`, or one `error` with a problem."""
    question, trace = asked
    steps: asyncio.Queue[Step | None] = asyncio.Queue()
    work = asyncio.create_task(research(call.gam, question, steps.put_nowait))
    work.add_done_callback(lambda _: steps.put_nowait(None))
    try:
        while step := await steps.get():
            yield ServerSentEvent(event="step", data=TraceStep.model_validate(step))
        yield ServerSentEvent(event="result", data=ResearchResponse.of(work.result(), trace=trace))
    except GamError as error:
        yield _error(problem_for(error))
    except Exception:
        log.exception("a streamed research failed unexpectedly")
        yield _error(problem(500, "GAM failed unexpectedly. Its log has the cause."))
    finally:
        # If the client left, nobody wants the answer.
        work.cancel()


def _error(answer: Response) -> ServerSentEvent:
    return ServerSentEvent(event="error", raw_data=bytes(answer.body).decode())
