"""What GAM counts and times for Prometheus. No label ever holds an owner or a caller's text."""

import os
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.metrics_core import Metric
from prometheus_client.multiprocess import MultiProcessCollector

from app.domain.passages import JobKind
from app.domain.research import Step

# Set for the processes of `gam serve --workers N`, which then count into files in that folder.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

disable_created_metrics()  # type: ignore[no-untyped-call]
_registry = CollectorRegistry()

_requests = Histogram(
    "gam_request_duration_seconds",
    "Time from a request's arrival to the end of its answer.",
    ["method", "route", "status"],
    buckets=_SECONDS,
    registry=_registry,
)
_steps = Histogram(
    "gam_research_step_duration_seconds",
    "Time of each step of a research.",
    ["step"],
    buckets=_SECONDS,
    registry=_registry,
)
_tokens = Counter(
    "gam_llm_tokens", "Tokens that the LLM reported.", ["agent", "type"], registry=_registry
)
_job_failures = Counter(
    "gam_job_failures", "Attempts at background work that failed.", ["kind"], registry=_registry
)
_deletions = Counter("gam_pages_deleted", "Pages deleted.", ["cause"], registry=_registry)


def record_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests.labels(method, route, status).observe(seconds)


def record_steps(steps: Iterable[Step]) -> None:
    """Times only: a step's tokens are counted by `record_llm_tokens`."""
    for step in steps:
        _steps.labels(step.name).observe(step.duration_ms / 1000)


def record_llm_tokens(agent: str, prompt_tokens: int, completion_tokens: int) -> None:
    _tokens.labels(agent, "prompt").inc(max(prompt_tokens, 0))
    _tokens.labels(agent, "completion").inc(max(completion_tokens, 0))


def record_job_failure(kind: JobKind) -> None:
    _job_failures.labels(kind).inc()


def record_deletions(cause: str, pages: int) -> None:
    _deletions.labels(cause).inc(pages)


def recorded() -> list[Metric]:
    """What all of this server's processes have recorded. It may read files."""
    if SHARED_FOLDER in os.environ:
        return list(MultiProcessCollector(None).collect())  # type: ignore[no-untyped-call]
    return list(_registry.collect())
