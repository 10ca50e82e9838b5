"""Putting statements among a context's pages, and taking out those that a profile holds."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from app.domain.passages import PageRef, Part
from app.domain.research import FoundPage, Question
from app.repository.index.excerpts import Excerpt, Excerpts
from app.search.context import found_page
from app.search.packing import ENDING_TOKENS, GAP_TOKENS, PASSAGE_TOKENS, TITLE_TOKENS, Room
from app.search.ranking import Hit
from app.text.layout import GAP, LABELS, as_text, searchable
from app.text.terms import terms
from app.text.tokens import count_tokens

# With no more than this left of it, a page only acknowledged what the profile says.
_ACKNOWLEDGEMENT_TERMS = 4


class Quote(NamedTuple):
    owner_id: str
    # Its page's number, and first passage.
    page: int
    passage: int
    speaker: str | None
    text: str
    # Among its page's sentences, from 1.
    place: int
    # For `retrieved_by`.
    reason: str
    score: float
    # The page and the words of a statement. It comes back if that does, and only then.
    follows: tuple[UUID, str] | None = None

    @property
    def ref(self) -> PageRef:
        return PageRef(self.owner_id, self.page, self.passage, 1, 0)


def with_quotes(
    question: Question,
    pages: Sequence[FoundPage],
    quotes: Sequence[Quote],
    sources: Excerpts,
    room: Room,
) -> list[FoundPage]:
    """Best first, with later statements after what they follow. The last pages make room."""
    as_found = {page.page_id: page for page in pages}
    found = dict(as_found)
    bearing: dict[UUID, list[Quote]] = defaultdict(list)
    followers: dict[UUID, list[tuple[UUID, str, Quote]]] = defaultdict(list)
    for quote in quotes:
        if (source := sources.get((quote.owner_id, quote.passage))) and quote.follows:
            followers[quote.follows[0]].append((source.id, quote.follows[1], quote))
        elif source:
            bearing[source.id].append(quote)

    kept: dict[UUID, FoundPage] = {}
    left = room.for_pages

    def show(page_id: UUID, own: Sequence[Quote], score: float) -> FoundPage:
        source = sources[own[0].owner_id, own[0].passage]
        found[page_id] = _showing(found.pop(page_id, None), source, own, score, question)
        return found[page_id]

    def keep(new: Mapping[UUID, FoundPage]) -> bool:
        """All of these, if they fit."""
        nonlocal left
        tokens = 0
        for key, page in new.items():
            tokens += page.token_count - (kept[key].token_count if key in kept else -room.heading)
        if tokens > left:
            return False
        kept.update(new)
        left -= tokens
        return True

    for page_id, own in bearing.items():
        show(page_id, own, max(quote.score for quote in own))
    for page_id in _ranked(pages, found):
        page = kept.get(page_id) or found[page_id]
        new = {page_id: page}
        for later_id, words, quote in followers.get(page_id, ()):
            if words in page.content:
                new[later_id] = show(later_id, [quote], page.relevance_score)
        # The best page is never passed over for want of room for what would come with it.
        if not (keep(new) or kept or keep({page_id: page})) and page_id in as_found:
            keep({page_id: as_found[page_id]})
    return list(kept.values())


def tokens_of(pages: Sequence[FoundPage], room: Room) -> int:
    around = (TITLE_TOKENS + ENDING_TOKENS) * bool(pages)
    return around + sum(room.heading + page.token_count for page in pages)


def without(pages: Sequence[FoundPage], wordings: Collection[str]) -> list[FoundPage]:
    left = []
    for page in pages:
        content = page.content
        for text in sorted((one for one in wordings if one in content), key=len, reverse=True):
            content = content.replace(text, GAP)
        if content == page.content:
            left.append(page)
        elif len(terms(searchable("", content))) > _ACKNOWLEDGEMENT_TERMS:
            left.append(replace(page, content=content, token_count=count_tokens(as_text(content))))
    return left


def _ranked(pages: Sequence[FoundPage], found: Mapping[UUID, FoundPage]) -> list[UUID]:
    """The pages keep their order, and a quoted one goes before the first that scores no more."""
    order = [page.page_id for page in pages if found[page.page_id] is page]
    unquoted = set(order)
    for page_id in reversed([page_id for page_id in found if page_id not in unquoted]):
        score = found[page_id].relevance_score
        behind = (at for at, other in enumerate(order) if found[other].relevance_score <= score)
        order.insert(next(behind, len(order)), page_id)
    return order


def _showing(
    page: FoundPage | None,
    source: Excerpt,
    quotes: Sequence[Quote],
    score: float,
    question: Question,
) -> FoundPage:
    """The page as it was found, if it was, with those of the quotes that it does not show."""
    lacking = {one.place: one for one in quotes if not (page and one.text in page.content)}
    lines = _quoted(source, [lacking[place] for place in sorted(lacking)])
    tokens = count_tokens(as_text(lines)) + GAP_TOKENS + PASSAGE_TOKENS if lines else 0
    reason = quotes[0].reason
    if page is None:
        hit = Hit(quotes[0].ref, source.number, tokens, score, {})
        is_whole = len(quotes) == 1 and source.text.endswith(quotes[0].text)
        page = found_page(source, hit, lines if is_whole else f"{lines} {GAP}", tokens, question)
    elif lines:
        page = replace(
            page, content=f"{lines}\n{page.content}", token_count=page.token_count + tokens
        )
    return replace(
        page,
        relevance_score=round(max(score, page.relevance_score), 4),
        retrieved_by=list(dict.fromkeys([*page.retrieved_by, reason])),
        signals={**page.signals, reason: score},
    )


def _quoted(source: Excerpt, quotes: Sequence[Quote]) -> str:
    text, place, label = "", 0, None
    for quote in quotes:
        speaker = quote.speaker or LABELS[Part.NOTE if source.kind == "note" else Part.USER]
        text += f"\n{speaker}:" * (speaker != label)
        text += f" {GAP}" * (quote.place > place + 1) + f" {quote.text}"
        place, label = quote.place, speaker
    return text.lstrip()
