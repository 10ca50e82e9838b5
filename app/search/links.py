"""What a candidate is never shown without: a short answer its question, a claim its correction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from app.domain.passages import Part
from app.domain.research import Question
from app.models.network import Column, Network
from app.repository.index import excerpts, statements
from app.repository.index.excerpts import Excerpt, PageKey
from app.repository.index.statements import Superseded
from app.search.candidates import Candidate, messages_of, quotation
from app.search.request import Request
from app.search.retrieval import Index
from app.text.spelling import fold, stem_start
from app.text.splitting import is_question, sentences
from app.text.terms import terms

# A message up to this long, such as "yes, since 2019", may say nothing by itself.
SHORT_TOKENS = 20
# The most corrections that are followed from one candidate.
MAX_CORRECTIONS = 3
# A message with less chance of correcting anything is not compared.
LEAST_CORRECTION = 0.25
PAIR_FEATURES = ["correction", "overlap", "rarest", "share", "next_turn", "same_thread", "tokens"]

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
    neighbours, superseded = await read_links(index, question, shown)
    pairs = Pairs(every, neighbours)
    corrections = _corrections(index.ranker.superseded, pairs, shown)
    for page, text, source, later in superseded:
        for one in shown:
            if one.source.page_key == (source.owner_id, page) and text in one.text:
                corrections[one].append(replace(quotation(source, later), reasons=("later",)))
    for one in shown:
        needs = (*_other_half(one, neighbours), *corrections[one])
        lacking = (need for need in needs if not request.holds(need.text))
        one.needs = tuple(replace(need, score=one.score, needs=()) for need in lacking)


async def read_links(
    index: Index, question: Question, shown: Sequence[Candidate]
) -> tuple[Neighbours, list[Superseded]]:
    neighbours: Neighbours = {}
    superseded: list[Superseded] = []
    for owner_id in {one.source.owner_id for one in shown}:
        own = [one for one in shown if one.source.owner_id == owner_id]
        spoken = [one for one in own if one.part in (Part.USER, Part.ASSISTANT)]
        before = list({one.source.page for one in spoken if _is_short_opening(one)})
        after = list({one.source.page for one in spoken})
        firsts = list({one.source.first_passage for one in own if one.is_users})
        async with index.database.store(owner_id) as store:
            found = await excerpts.beside(store, question.wanted, before, after) if after else {}
            superseded += (
                await statements.superseded(store, question.wanted, firsts) if firsts else []
            )
        neighbours |= {((owner_id, page), step): one for (page, step), one in found.items()}
    return neighbours, superseded


def _is_short_opening(one: Candidate) -> bool:
    is_first = one.source.number == one.source.first_passage and not one.offset and not one.start
    return is_first and one.part == Part.USER and one.tokens <= SHORT_TOKENS


def _other_half(one: Candidate, neighbours: Neighbours) -> Iterator[Candidate]:
    """The question that a short message answers, or the short answer to a question."""
    before, after = (neighbours.get((one.source.page_key, step)) for step in (-1, 1))
    if before and _is_short_opening(one) and not is_question(one.text):
        last = messages_of(before)[-1]
        if last.part == Part.ASSISTANT and is_question(text := last.message.rstrip()):
            start = len(text) - len(sentences(text)[-1].lstrip())
            yield replace(last, start=start, end=len(text), reasons=("neighbours",))
    if one.part == Part.ASSISTANT and one.offset and one.tokens <= SHORT_TOKENS:
        yield messages_of(one.source)[0]
    if after and one.part == Part.ASSISTANT and is_question(one.text):
        answer = messages_of(after)[0]
        if _is_short_opening(answer):
            yield replace(answer, reasons=("neighbours",))


class Pairs:
    """Candidates, each paired with the later messages that may take it back."""

    def __init__(self, every: Sequence[Candidate], neighbours: Neighbours) -> None:
        self._next = {page: x.page_key for (page, step), x in neighbours.items() if step > 0}
        following = (messages_of(x)[0] for (_, step), x in neighbours.items() if step > 0)
        said = {x.key: x for x in (*following, *every) if x.is_users and x.text == x.message}
        self._later = [one for one in said.values() if one.source.correction >= LEAST_CORRECTION]
        text = "\n".join(one.text for one in said.values()) if self._later else ""
        # A word that few messages have ties two of them together.
        self._rarity = cache(lambda word: 2 / max(self._folded.count(stem_start(word)), 2))
        self._folded, self._terms = fold(text), cache(lambda text: frozenset(terms(text)))

    def of(self, earlier: Sequence[Candidate]) -> tuple[list[tuple[Candidate, Candidate]], Column]:
        """The pairs, and their `PAIR_FEATURES` with a column for each."""
        pairs, table = [], []
        for later in self._later:
            source, words = later.source, self._terms(later.text)
            for one in earlier:
                if one.source.when >= source.when or one.source.owner_id != source.owner_id:
                    continue
                # One person's words do not take back another's.
                if one.is_users and one.speaker != later.speaker:
                    continue
                shared = [self._rarity(word) for word in words & self._terms(one.text)]
                is_next = self._next.get(one.source.page_key) == source.page_key
                if shared or is_next:
                    pairs.append((one, later))
                    overlap = (
                        sum(shared) ** 0.5,
                        max(shared, default=0),
                        len(shared) / (len(words) + 1),
                    )
                    place = (is_next, one.source.thread == source.thread)
                    table.append((source.correction, *overlap, *place, one.tokens**0.5))
        return pairs, np.array(table, np.float32).reshape(-1, len(PAIR_FEATURES)).T


def _corrections(
    model: Network, pairs: Pairs, shown: Sequence[Candidate]
) -> dict[Candidate, list[Candidate]]:
    """For each, its likeliest correction, and then that one's, as a fact may change again."""
    likeliest: dict[Candidate, Candidate] = {}
    waiting = list(shown)
    for _ in range(MAX_CORRECTIONS):
        found, table = pairs.of(waiting)
        chances = model.chances(table)
        new = dict(found[at] for at in np.argsort(chances).tolist() if chances[at] >= model.cut)
        likeliest |= new
        waiting = list(dict.fromkeys(one for one in new.values() if one not in likeliest))
    chains = defaultdict[Candidate, list[Candidate]](list)
    for one in shown:
        later = likeliest.get(one)
        while later and len(chains[one]) < MAX_CORRECTIONS:
            chains[one].append(replace(later, reasons=("later",)))
            later = likeliest.get(later)
    return chains
