"""One search, with no LLM: read the request, draw candidates, measure them, and rank them."""

from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from app.domain.pages import now
from app.domain.research import Question
from app.domain.statements import PROFILE_TOKENS, Profile
from app.profile.lines import Material, choose, profile_of, read_material
from app.repository.index import excerpts
from app.search.candidates import Candidate, may_have_rows, messages_of, quotation
from app.search.context import owner_marks
from app.search.folding import folded, unfolded
from app.search.index import Index
from app.search.latest import latest_conversation, latest_pages
from app.search.matching import match
from app.search.ranking import by_worth, rank, rest_of_reply
from app.search.request import SURE, Request, read_request
from app.search.retrieval import Retrieved, draw, prepare
from app.search.rows import with_named_rows
from app.search.timing import Stopwatch, off_the_loop_if, side_by_side

# How many of the newest pages answer "what did we talk about?".
OVERVIEW_PAGES = 40
# Ranking more passages than this would hold up other requests.
_FEW = 250
# So would reading the rows of more than this.
_FEW_TABLES = 10


@dataclass(frozen=True)
class Ranking:
    found: Retrieved
    # Those that reach the floor, in the order in which they are packed.
    chosen: list[Candidate]
    # All that were measured. Only the chosen have scores.
    every: list[Candidate]
    profile: Profile

    @property
    def request(self) -> Request:
        return self.found.request

    @property
    def degraded(self) -> list[str]:
        return self.found.degraded


async def search(
    index: Index, question: Question, floor: float, watch: Stopwatch, profile_tokens: int = 0
) -> Ranking:
    """With `profile_tokens`, it makes the opening profile too."""
    request = await read_request(index.database, question, index.ranker.word_weights)
    found = await prepare(index, question, request, watch, with_profile=profile_tokens > 0)
    question = found.question
    listed = await _listed(index, question, request)
    is_listing = listed and request.kind == "last_time" and not request.query.has_subject
    work: list[Awaitable[Any]] = [draw(index, found, x) for x in found.owners if not is_listing]
    if profile_tokens:
        # It is chosen while the database works on the draw.
        materials = {name: owner.profile for name, owner in found.owners.items()}
        work.append(opening(question, materials, profile_tokens))
    done = await side_by_side(work)
    profile = done[-1] if profile_tokens else Profile()
    if is_listing:
        return Ranking(found, listed, listed, profile)
    if found.probes:
        watch.lap("candidates", count=len(found.passages) + len(found.statements))

    def ranked_among_every() -> tuple[list[Candidate], list[Candidate]]:
        matched = match(found)
        if not (every := matched.candidates):
            return [], []
        ranked = rank(index.ranker, request, folded(matched, found.routines), floor)
        ranked = unfolded(ranked, every, found.routines, request)
        ranked = by_worth(with_named_rows(ranked, every, request.query, floor))
        return ranked and ranked + rest_of_reply(ranked[0], every), every

    tables = sum(may_have_rows(one.source) for one in found.passages.values())
    is_long = request.is_long or len(found.passages) > _FEW or tables > _FEW_TABLES
    ranked, every = await off_the_loop_if(is_long, ranked_among_every)
    watch.lap("rank")
    chosen = [*ranked, *listed] if request.query.has_subject else [*listed, *ranked]
    return Ranking(found, chosen, every, profile)


async def opening(question: Question, materials: Mapping[str, Material], tokens: int) -> Profile:
    """The profile with which the question's context opens."""
    at, marks = question.now or now(), owner_marks(question)
    return await profile_of(
        materials, marks, tokens, at, with_ids=question.with_ids, zone=question.zone
    )


async def _listed(index: Index, question: Question, request: Request) -> list[Candidate]:
    """A request with no subject has nothing to match. It gets the profile, or the newest pages."""
    if request.query.days or (request.query.has_subject and request.kinds[request.kind] < SURE):
        return []
    found: Iterable[Candidate] = ()
    if request.kind == "self" and not question.with_profile:
        found = await _profile(index, question)
    elif request.kind == "last_time":
        found = (
            x for y in await latest_conversation(index.database, question) for x in messages_of(y)
        )
    elif request.kind == "overview":
        newest = await latest_pages(index.database, question, OVERVIEW_PAGES)
        found = (messages_of(source)[0] for source in newest)
    reasons = ("profile" if request.kind == "self" else "date",)
    return [
        replace(one, score=1, reasons=reasons)
        for one in found
        if one.has_words and not request.holds(one.text)
    ]


async def _profile(index: Index, question: Question) -> list[Candidate]:
    found: list[Candidate] = []
    materials = await read_material(index.database, question.owner_ids, question.given)
    for owner_id, material in materials.items():
        chosen = await choose(material, PROFILE_TOKENS, question.now or now())
        async with index.database.store(owner_id) as store:
            quotes = [(one.when[1], one.line.text) for one in chosen.entries]
            found += [quotation(*one) for one in await excerpts.holding(store, quotes)]
    return found
