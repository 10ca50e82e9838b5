"""Ranked hits as pages and a context that fits the token budget."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from app.agents import packing
from app.agents.extractive import best_sentence
from app.agents.formatting import GAP, as_context, as_text
from app.models import FoundPage, Question, Role
from app.repository import excerpts
from app.repository.database import Database
from app.repository.excerpts import Excerpt
from app.retrieval.labels import LABELS
from app.retrieval.ranking import Hit
from app.retrieval.splitting import sentences
from app.retrieval.terms import matching_words, terms
from app.tokens import count_tokens

_RETRIEVERS = {"keyword", "vector", "date", "summary", "headers", "neighbours", "agent"}
_CUT_MARKS_TOKENS = packing.PASSAGE_TOKENS + 2 * packing.GAP_TOKENS


@dataclass(frozen=True)
class Context:
    pages: list[FoundPage]
    text: str
    # Never less than the text's true count.
    tokens: int


async def build_context(
    database: Database,
    question: Question,
    hits: Sequence[Hit],
    max_tokens: int,
    at_hand: Mapping[int, Excerpt] = MappingProxyType({}),
) -> Context:
    """`hits` come best first, and so do the pages."""
    id_tokens = packing.ID_TOKENS * question.with_ids
    chosen = packing.choose(hits, max_tokens, id_tokens)
    if not chosen:
        return Context([], "", 0)
    found, numbers = at_hand, [number for choice in chosen for number in choice.passages]
    if not all(number in found for number in numbers):
        async with database.connection() as db:
            found = await excerpts.read(db, question.owner_id, question.filter, numbers)

    pages, left = [], max_tokens - packing.TITLE_TOKENS
    for choice in chosen:
        parts = excerpts.of_page(found, choice.best.page, choice.passages)
        if not parts:
            continue
        room = left - packing.SECTION_TOKENS - id_tokens
        content, tokens = _content(parts)
        if tokens > room:
            content, tokens = _cut_down(parts[0], question.query, room)
        if content:
            left = room - tokens
            pages.append(_found(parts[0], choice.best, content, tokens))
    if not pages:
        return Context([], "", 0)
    return Context(pages, as_context(pages, with_ids=question.with_ids), max_tokens - left)


def _content(parts: Sequence[Excerpt]) -> tuple[str, int]:
    lines: list[str] = []
    tokens, expected, speaker = 0, parts[0].page, None
    for part in parts:
        skipped = part.number != expected
        if part.role != speaker:
            lines += [GAP] * skipped + [LABELS[Role(part.role)] + part.text]
        elif skipped:
            lines += [GAP, part.text]
        else:
            lines[-1] += part.text
        tokens += part.tokens + packing.PASSAGE_TOKENS + packing.GAP_TOKENS * skipped
        expected, speaker = part.number + 1, part.role
    if expected != parts[0].page + parts[0].page_passages:
        lines.append(GAP)
        tokens += packing.GAP_TOKENS
    return "\n".join(lines), tokens


def _cut_down(part: Excerpt, query: str, max_tokens: int) -> tuple[str, int]:
    """As much as fits of a passage, from the sentence that best matches the query."""
    asked = set(terms(query[-1_000:]))
    pieces = sentences(part.text)
    best = best_sentence(pieces, asked)
    text = "".join(pieces[best:]).strip()
    words = matching_words(pieces[best], asked)
    if words and count_tokens(pieces[best]) > max_tokens - _CUT_MARKS_TOKENS:
        text = text[max(text.find(words[0]), 0) :]
    while text:
        content = f"{LABELS[Role(part.role)]}{GAP} {text} {GAP}"
        if (tokens := count_tokens(as_text(content))) <= max_tokens:
            return content, tokens
        shorter = text[: len(text) * 9 // 10]
        text = shorter.rpartition(" ")[0] or shorter
    return "", 0


def _found(source: Excerpt, hit: Hit, content: str, tokens: int) -> FoundPage:
    signals = hit.signals
    return FoundPage(
        page_id=source.page_id,
        content=content,
        token_count=tokens,
        relevance_score=round(hit.score, 4),
        retrieved_by=[name for name, part in signals.items() if part > 0 and name in _RETRIEVERS],
        signals=signals,
        created_at=source.said_at,
        conversation_id=source.conversation_id or None,
        document_id=source.document_id,
        tags=source.tags,
        metadata={} if source.metadata_json == "{}" else json.loads(source.metadata_json),
    )
