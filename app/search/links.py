"""What a candidate is never shown without: a short answer its question, a claim its correction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from app.domain.research import Question
from app.repository.index import candidates
from app.repository.index.candidates import Wanted
from app.repository.index.links import CLEAR_CORRECTION, MAX_CORRECTIONS, Links
from app.search.candidates import ASSISTANT, USER, Candidate, messages_of, quotation
from app.search.corrections import Corrections
from app.search.index import Index
from app.search.request import Request
from app.search.timing import off_the_loop_if
from app.text.splitting import closing_question, is_question

# A message up to this long, such as "yes, since 2019", may say nothing by itself.
SHORT_TOKENS = 20
_FEW_CANDIDATES = 500


async def link(
    index: Index,
    question: Question,
    request: Request,
    shown: Sequence[Candidate],
    every: Sequence[Candidate],
    links: Links,
) -> None:
    """Give each of `shown` its `needs`. Corrections are looked for among `every` too."""
    if not shown:
        return
    unknown = defaultdict(list)
    for owner_id, number in {one.key[:2] for one in (*shown, *every)} - links.known:
        unknown[owner_id].append(number)
    for owner_id, numbers in unknown.items():
        async with index.database.store(owner_id) as store:
            found = await candidates.find(store, Wanted(filter=question.wanted, linked=numbers))
        links.add(found.links)
    await off_the_loop_if(
        request.is_long or len(every) > _FEW_CANDIDATES,
        lambda: _give_needs(Corrections(index.ranker, every), request, shown, links),
    )


def _give_needs(
    corrections: Corrections, request: Request, shown: Sequence[Candidate], links: Links
) -> None:
    pages = {x.source.page_key for x in shown if x.is_users or x.part == ASSISTANT}
    changes = {
        page: [(one.earlier, quotation(one.source, one.later)) for one in links.changes[page]]
        for page in sorted(pages & links.changes.keys())
    }
    claims = [*shown, *(new for own in changes.values() for _, new in own)]
    corrections.add(claims, links.after)
    for one in shown:
        halves = list(_other_half(one, links))
        own = changes.get(one.source.page_key, ())
        # A reply may repeat the statement in other words.
        later = [new for old, new in own if old in one.text or not one.is_users]
        later += corrections.of([one, *halves, *later])
        later.sort(key=lambda x: x.source.when)
        needs = [_needed(x, one, "neighbours") for x in halves]
        needs += [_needed(x, one, "later") for x in later[-MAX_CORRECTIONS:]]
        # The chat may have a "yes" of its own, to another question.
        one.needs = tuple(
            [x for x in needs if x.tokens <= SHORT_TOKENS // 2 or not request.holds(x.text)]
        )


def _needed(need: Candidate, by: Candidate, reason: str) -> Candidate:
    own = need.stretch(need.start, need.end)
    own.chance, own.score, own.reasons, own.signals = need.chance, by.score, (reason,), need.signals
    return own


def _is_short_opening(one: Candidate) -> bool:
    is_first = one.source.number == one.source.first_passage and not one.offset and not one.start
    return is_first and one.part == USER and one.tokens <= SHORT_TOKENS


def _is_short_reply(one: Candidate) -> bool:
    return one.part == ASSISTANT and one.offset > 0 and one.tokens <= SHORT_TOKENS


def _closing_question(reply: Candidate) -> Candidate | None:
    end = len(reply.message.rstrip())
    asked = reply.part == ASSISTANT and closing_question(reply.message)
    return reply.stretch(end - len(asked), end) if asked else None


def _other_half(one: Candidate, links: Links) -> Iterator[Candidate]:
    """What a short message answers or corrects, or the short answer to a question."""
    page = one.source.page_key
    before, after = links.before.get(page), links.after.get(page)
    if before and _is_short_opening(one) and not is_question(one.text):
        if asked := _closing_question(messages_of(before)[-1]):
            yield asked
        # As "sorry, I meant Tuesday", which is about the turn before.
        elif one.source.correction >= CLEAR_CORRECTION and before.part != ASSISTANT:
            yield messages_of(before)[0]
    if _is_short_reply(one):
        yield (said := messages_of(one.source)[0])
        yield from _other_half(said, links)
    if after and _closing_question(one):
        answer = messages_of(after)[0]
        if _is_short_opening(answer):
            yield answer
