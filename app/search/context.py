"""Ranked hits as pages that fit the token budget."""

import json
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from types import MappingProxyType

from app.domain.pages import with_context
from app.domain.passages import PageRef, Part
from app.domain.research import FoundPage, MovedError, Question
from app.repository.database import Database
from app.repository.index import excerpts
from app.repository.index.excerpts import Excerpt, Excerpts
from app.repository.index.repeats import Repeats
from app.search import packing, sides
from app.search.days import local_time
from app.search.headings import owner_marks
from app.search.packing import Room
from app.search.query import Query
from app.search.ranking import Hit
from app.text.extractive import best_sentence
from app.text.keywords import asked_terms
from app.text.layout import GAP, as_text, labelled, tokens_under
from app.text.splitting import sentences
from app.text.terms import matching_words
from app.text.tokens import count_tokens

# The best hits are never shortened.
WHOLE_HITS = 5

_RETRIEVERS = {"keyword", "vector", "date", "summary", "headers", "neighbours", "agent"}
_CUT_MARKS_TOKENS = packing.PASSAGE_TOKENS + 2 * packing.GAP_TOKENS


def room_for(question: Question, max_tokens: int) -> Room:
    owner = max(count_tokens(mark) for mark in owner_marks(question).values())
    return Room(max_tokens, packing.SECTION_TOKENS + packing.ID_TOKENS * question.with_ids + owner)


async def pages_for(
    database: Database,
    question: Question,
    hits: Sequence[Hit],
    room: Room,
    at_hand: Excerpts = MappingProxyType({}),
    query: Query | None = None,
) -> list[FoundPage]:
    """`hits` come best first, and so do the pages."""
    if query:
        hits, at_hand = await _shortened(database, question, query, hits, room, at_hand)
    chosen = packing.choose(hits, room)
    wanted = {choice.best.page: choice.passages for choice in chosen}
    read = await read_passages(database, question, wanted, at_hand)
    pages, left = [], room.for_pages
    for choice in chosen:
        if not (parts := among(read, choice.best.page, choice.passages)):
            continue
        free = left - room.heading
        content, tokens = _content(choice.best.page, parts)
        if choice.best.repeats:
            content += _count(choice.best.repeats, parts[0], question)
            tokens += packing.REPEATS_TOKENS
        if tokens > free:
            content, tokens = _cut_down(parts[0], question.query, free)
        if content:
            left = free - tokens
            pages.append(found_page(parts[0], choice.best, content, tokens, question))
    return pages


async def _shortened(
    database: Database,
    question: Question,
    query: Query,
    hits: Sequence[Hit],
    room: Room,
    at_hand: Excerpts,
) -> tuple[Sequence[Hit], Excerpts]:
    """Where whole turns would not all fit, the lesser ones keep the side that is asked about."""
    is_named = question.budget != "low" and any(h.signals.get("speaker") for h in hits[:WHOLE_HITS])
    if (
        not (is_named or query.is_broad)
        or sum(room.heading + h.tokens for h in hits) <= room.tokens
    ):
        return hits, at_hand
    # Only as many are read as could fit. A speaker's side is about half, and a user's far less.
    whole, share = (WHOLE_HITS, 2) if is_named else (1, 10)
    sizes = (
        room.heading + hit.tokens // (share if at >= whole else 1) for at, hit in enumerate(hits)
    )
    fitting = hits[: bisect([*accumulate(sizes)], room.tokens) + 1]
    wanted = {hit.page: [hit.passage] for hit in fitting if hit.page.passages == 1}
    read = await read_passages(database, question, wanted, at_hand)
    found, shortened = dict(read), list(fitting)
    side_of = partial(sides.named_side, words={*query.words}) if is_named else sides.users_side
    for at, hit in enumerate(fitting[whole:], whole):
        one = found.get(key := (hit.page.owner_id, hit.passage))
        if one and one.part == Part.TURN and (side := side_of(one.text)) is not one.text:
            tokens = tokens_under(one.part, one.label, side)
            found[key] = one._replace(text=side, tokens=tokens)
            shortened[at] = hit._replace(tokens=tokens)
    return shortened, found


def _count(repeats: Repeats, source: Excerpt, question: Question) -> str:
    first, last = (local_time(x, source.utc_offset, question.zone) for x in repeats[2:])
    return f"\n[One of {repeats.pages} alike, from {first.date()} to {last.date()}]"


async def read_passages(
    database: Database,
    question: Question,
    wanted: Mapping[PageRef, Iterable[int]],
    at_hand: Excerpts = MappingProxyType({}),
) -> Excerpts:
    """With those at hand, and without those that are gone by now."""
    lacking = defaultdict(list)
    for page, numbers in wanted.items():
        for number in numbers:
            if (page.owner_id, number) not in at_hand:
                lacking[page.owner_id].append(number)
    for owner_id, numbers in lacking.items():
        async with database.store(owner_id) as store:
            read = await excerpts.read(store, question.filter, numbers)
        if question.may_start_over and len(read) < len(set(numbers)):
            raise MovedError
        at_hand = {**at_hand, **read}
    return at_hand


def among(read: Excerpts, page: PageRef, numbers: Iterable[int]) -> list[Excerpt]:
    return [one for number in sorted(numbers) if (one := read.get((page.owner_id, number)))]


def _content(page: PageRef, parts: Sequence[Excerpt]) -> tuple[str, int]:
    lines: list[str] = []
    tokens, expected, label = 0, page.first_passage, None
    for part in parts:
        skipped = part.number != expected
        if part.label != label:
            lines += [GAP] * skipped + [labelled(part.part, part.label, part.text)]
        elif skipped:
            lines += [GAP, part.text]
        else:
            lines[-1] += part.text
        tokens += (
            part.tokens
            + packing.PASSAGE_TOKENS * (page.passages > 1)
            + packing.GAP_TOKENS * skipped
        )
        expected, label = part.number + 1, part.label
    if expected != page.shown.stop:
        lines.append(GAP)
        tokens += packing.GAP_TOKENS
    return "\n".join(lines), tokens


def _cut_down(part: Excerpt, query: str, max_tokens: int) -> tuple[str, int]:
    """As much as fits of a passage, from the sentence that best matches the query."""
    asked = asked_terms(query[-1_000:])
    pieces = sentences(part.text)
    best = best_sentence(pieces, asked)
    text = "".join(pieces[best:]).strip()
    words = matching_words(pieces[best], asked)
    if words and count_tokens(pieces[best]) > max_tokens - _CUT_MARKS_TOKENS:
        text = text[max(text.find(words[0]), 0) :]
    while text:
        content = labelled(part.part, part.label, f"{GAP} {text} {GAP}")
        if (tokens := count_tokens(as_text(content))) <= max_tokens:
            return content, tokens
        shorter = text[: len(text) * 9 // 10]
        text = shorter.rpartition(" ")[0] or shorter
    return "", 0


def found_page(
    source: Excerpt, hit: Hit, content: str, tokens: int, question: Question
) -> FoundPage:
    metadata = {} if source.metadata == "{}" else json.loads(source.metadata)
    return FoundPage(
        page_id=source.id,
        owner_id=hit.page.owner_id,
        kind=source.kind,
        title=source.title,
        content=content,
        token_count=tokens,
        relevance_score=round(hit.score, 4),
        retrieved_by=[
            name for name, part in hit.signals.items() if part > 0 and name in _RETRIEVERS
        ],
        signals=hit.signals,
        created_at=source.said_at,
        local_time=local_time(source.said_at, source.utc_offset, question.zone),
        place=(source.turn_number or 0, hit.page.number),
        repeats=hit.repeats.pages if hit.repeats else 1,
        conversation_id=source.conversation_id or None,
        document_id=source.document_id,
        tags=source.tags,
        metadata=with_context(metadata, source.context),
    )
