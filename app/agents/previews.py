"""A page as the ResearchAgent's prompts show it."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

from app.agents.evidence import Evidence
from app.agents.memory import MAX_HEADER_CHARS, MAX_HEADERS, MAX_SUMMARY_CHARS
from app.agents.model import given
from app.config import Prompts
from app.domain.passages import Part
from app.text.extractive import abstract_of, best_sentence
from app.text.keywords import asked_terms
from app.text.layout import GAP, labelled
from app.text.splitting import sentences


def preview(evidence: Evidence, max_chars: int, settings: Prompts) -> dict[str, Any]:
    page = evidence.page
    parts = [p for p in evidence.lead.parts if settings.include_tool_calls or p.part != Part.TOOL]
    text = "\n".join(labelled(one.part, one.label, one.text.strip()) for one in parts)
    # A page of tool calls alone has their names for its extractive abstract.
    abstract = abstract_of(page) if text or page.abstract else None
    if abstract and not page.abstract:
        # This one is the page's own text, so the preview's length binds it too.
        abstract = replace(abstract, summary=abstract.summary[: settings.content_preview_length])
    return given(
        page_id=str(page.id),
        said_on=str(page.said_at.date()),
        conversation_id=settings.include_conversation_id and page.conversation_id,
        abstract=abstract and abstract.summary[:MAX_SUMMARY_CHARS],
        headers=abstract and [one[:MAX_HEADER_CHARS] for one in abstract.headers[:MAX_HEADERS]],
        preview=_best_part(text, evidence.lead.query, max_chars),
    )


def _best_part(text: str, query: str, max_chars: int) -> str:
    """From the start if that takes in the sentence that best matches the query, else from it."""
    if len(text) <= max_chars:
        return text
    pieces = sentences(text)
    best = best_sentence(pieces, asked_terms(query))
    starts = [0, *accumulate(map(len, pieces))]
    start = 0 if starts[best + 1] <= max_chars else min(starts[best], len(text) - max_chars)
    end = start + max_chars
    return f"{GAP} " * bool(start) + text[start:end].strip() + f" {GAP}" * (end < len(text))
