"""What a candidate is never shown without: a short answer its question, a claim its correction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from app.domain.passages import Part
from app.domain.research import Question
from app.repository.index import excerpts, near_statements
from app.repository.index.excerpts import Excerpt, PageKey
from app.repository.index.near_statements import Superseded
from app.search.candidates import Candidate, messages_of, quotation
from app.search.corrections import LEAST_CORRECTION, Corrections
from app.search.index import Index
from app.search.request import Request
from app.search.timing import off_the_loop_if
from app.text.splitting import closing_question, is_question

# A message up to this long, such as "yes, since 2019", may say nothing by itself.
SHORT_TOKENS = 20
# The next turn matters only if it opens with at most so many characters, or may be a correction.
_WORTH_READING = 5 * SHORT_TOKENS, LEAST_CORRECTION
# A fact may change many times. So many of its latest changes come with it.
MAX_CORRECTIONS = 3
CLEAR_CORRECTION = 0.7
_FEW_CANDIDATES = 500

# By page, and -1 or 1 for the turn before or after it.
Neighbours = dict[tuple[PageKey, int], Excerpt]


async def link(
    index: Index,
    question: Question,
    request: Request,
    shown: Sequence[Candidate],
    every: Sequence[Candidate],
) -> None:
    """Give each of `shown` its `needs`. Corrections are looked for among `every` too."""
    if not shown:
        return
    changes = defaultdict(list)
    for page, text, source, later in await _superseded(index, question, shown):
        changes[source.owner_id, page].append((text, quotation(source, later)))
    is_long = request.is_long or len(every) > _FEW_CANDIDATES
    corrections = await off_the_loop_if(is_long, partial(Corrections, index.ranker, every))
    claims = [*shown, *(new for own in changes.values() for _, new in own)]
    await off_the_loop_if(is_long, partial(corrections.add, claims, {}))
    # A correction may itself be taken back in the next turn.
    claims += corrections.of(claims)
    neighbours = await neighbours_of(index, question, claims)

    def give_needs() -> None:
        after = following(neighbours)
        is_followed = {page for page, one in after.items() if one.correction >= LEAST_CORRECTION}
        corrections.add((x for x in claims if x.source.page_key in is_followed), after)
        for one in shown:
            halves = list(_other_half(one, neighbours))
            own = changes.get(one.source.page_key, ())
            # A reply may repeat the statement in other words.
            later = [new for old, new in own if old in one.text or not one.is_users]
            later += corrections.of([one, *halves, *later])
            newest = sorted(later, key=lambda x: x.source.when)[-MAX_CORRECTIONS:]
            one.needs = tuple(
                replace(need, score=one.score, reasons=(reason,), needs=(), repeats=None)
                for reason, needs in (("neighbours", halves), ("later", newest))
                for need in needs
                # The chat may have a "yes" of its own, to another question.
                if need.tokens <= SHORT_TOKENS // 2 or not request.holds(need.text)
            )

    await off_the_loop_if(is_long, give_needs)


def following(neighbours: Neighbours) -> dict[PageKey, Excerpt]:
    return {page: one for (page, step), one in neighbours.items() if step > 0}


async def neighbours_of(index: Index, question: Question, shown: Sequence[Candidate]) -> Neighbours:
    neighbours: Neighbours = {}
    for owner_id, own in _by_owner(x for x in shown if x.part in (Part.USER, Part.ASSISTANT)):
        openings = (messages_of(x.source)[0] if _is_short_reply(x) else x for x in own)
        before = list({one.source.page for one in openings if _is_short_opening(one)})
        after = list({one.source.page for one in own})
        async with index.database.store(owner_id) as store:
            found = await excerpts.beside(store, question.wanted, before, after, *_WORTH_READING)
        neighbours |= {((owner_id, page), step): one for (page, step), one in found.items()}
    return neighbours


async def _superseded(
    index: Index, question: Question, shown: Sequence[Candidate]
) -> list[Superseded]:
    found = []
    for owner_id, own in _by_owner(x for x in shown if x.is_users or x.part == Part.ASSISTANT):
        firsts = list({one.source.first_passage for one in own})
        async with index.database.store(owner_id) as store:
            found += await near_statements.superseded(store, question.wanted, firsts)
    return found


def _by_owner(candidates: Iterable[Candidate]) -> Iterable[tuple[str, list[Candidate]]]:
    found = defaultdict(list)
    for one in candidates:
        found[one.source.owner_id].append(one)
    return found.items()


def _is_short_opening(one: Candidate) -> bool:
    is_first = one.source.number == one.source.first_passage and not one.offset and not one.start
    return is_first and one.part == Part.USER and one.tokens <= SHORT_TOKENS


def _is_short_reply(one: Candidate) -> bool:
    return one.part == Part.ASSISTANT and one.offset > 0 and one.tokens <= SHORT_TOKENS


def _closing_question(reply: Candidate) -> Candidate | None:
    end = len(reply.message.rstrip())
    asked = reply.part == Part.ASSISTANT and closing_question(reply.message)
    return replace(reply, start=end - len(asked), end=end) if asked else None


def _other_half(one: Candidate, neighbours: Neighbours) -> Iterator[Candidate]:
    """What a short message answers or corrects, or the short answer to a question."""
    before, after = (neighbours.get((one.source.page_key, step)) for step in (-1, 1))
    if before and _is_short_opening(one) and not is_question(one.text):
        if asked := _closing_question(messages_of(before)[-1]):
            yield asked
        # As "sorry, I meant Tuesday", which is about the turn before.
        elif one.source.correction >= CLEAR_CORRECTION and before.part != Part.ASSISTANT:
            yield messages_of(before)[0]
    if _is_short_reply(one):
        yield (said := messages_of(one.source)[0])
        yield from _other_half(said, neighbours)
    if after and _closing_question(one):
        answer = messages_of(after)[0]
        if _is_short_opening(answer):
            yield answer
