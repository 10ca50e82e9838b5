"""Keeping what an owner asked to have forgotten out of all but a direct question about it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from uuid import UUID

import numpy as np

from app.domain.research import Question
from app.domain.statements import Statement
from app.models.network import Column
from app.models.words import classifier
from app.profile.judge import Judge
from app.profile.withheld import Withheld, subject_terms
from app.repository.index import statements
from app.search.index import Index
from app.search.long_queries import shortened
from app.search.owners import Searched, look_up
from app.text.noise import cleaned_request

FEATURES = [
    "nearness",
    "names_subject",
    "has_subject",
    "covered",
    "terms",
    "asks_fact",
    "asks_task",
]


async def with_withheld(
    index: Index, question: Question, owners: Mapping[str, Searched] | None = None
) -> Question:
    """The question, with the pages that it must not bring up."""
    if question.knows_withheld:
        return question
    pages: dict[UUID, set[str]] = {}
    for owner_id, owner in (owners or await look_up(index, question, ())).items():
        if not (requests := owner.profile.hidden):
            continue
        judge = owner.readers[0].judge
        table = await question_table(judge, question.query, requests)
        # Else "What is my blood type?" would bring up any illness.
        shares_a_term = table[FEATURES.index("covered")] > 0
        is_direct = judge.model.decisions["direct"].holds(table) & shares_a_term
        heeded = [one for one, direct in zip(requests, is_direct, strict=True) if not direct]
        # What is asked about directly may also have been asked twice to be forgotten.
        asked = {
            x for one, direct in zip(requests, is_direct, strict=True) if direct for x in one.pages
        }
        ids = {page: x for one in heeded for page, x in one.pages.items() if page not in asked}
        async with index.database.store(owner_id) as store:
            said = await statements.facts_of(store, list(ids))
        shown = await asyncio.to_thread(_not_covered, said, heeded)
        pages |= {x: {one.text for one in shown if one.page == page} for page, x in ids.items()}
    return replace(question, withheld=pages, knows_withheld=True)


def _not_covered(said: Sequence[Statement], heeded: Sequence[Withheld]) -> list[Statement]:
    return [one for one in said if not any(request.covers(one) for request in heeded)]


async def question_table(judge: Judge, query: str, requests: Sequence[Withheld]) -> Column:
    """A row for each of `FEATURES`, with a column for each request to forget."""
    _, text = await asyncio.to_thread(lambda: shortened(cleaned_request(query).strip()))
    vector = (await judge.encode([text])).get(text)

    def table() -> Column:
        point, asked = judge.point(text, vector), subject_terms(text)
        kinds, rows = classifier("requests").chances(text), []
        for one in requests:
            said = [one.request.statement, *one.request.targets]
            near = [float(x.point @ point) for x in said if x.space == judge.space]
            rows.append([
                max(near, default=0),
                len(one.subject & asked) / max(len(one.subject), 1),
                bool(one.subject),
                len(one.terms & asked) / max(len(asked), 1),
                np.log1p(len(asked)),
                kinds["fact"],
                kinds["task"] + kinds["general"],
            ])  # fmt: skip
        return np.array(rows, np.float32).T

    return await asyncio.to_thread(table)
