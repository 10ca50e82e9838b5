"""What a person has asked in a chat to be forgotten. It stays stored, and is not brought up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from uuid import UUID

import numpy as np

from app.domain.statements import Statement
from app.models.network import Column
from app.models.words import forgetting_terms
from app.repository import profile
from app.repository.index import postings
from app.repository.profile import Request
from app.repository.store import Store
from app.text.keywords import keywords

# The newest requests are heeded, each for the newest passages that name its subject.
MAX_REQUESTS = 200
MAX_PASSAGES = 500


@dataclass(frozen=True)
class Withheld:
    request: Request
    # The terms by which it names what is to be forgotten. "Forget that" has none.
    subject: frozenset[str]
    # By number: its own, those that it points to, and all that name its subject.
    pages: dict[int, UUID]

    def covers(self, one: Statement) -> bool:
        if any((one.speaker, one.gist) == (x.speaker, x.gist) for x in self.request.targets):
            return True
        words = " ".join(filter(None, [one.question, one.earlier, one.text]))
        return any(self.covers_words(page, words) for page in (one.page, *one.sources))

    def covers_words(self, page: int, text: str) -> bool:
        """A page may also hold something else that must not be lost, such as an allergy."""
        if page not in self.pages:
            return False
        asked = self.request.statement
        if any(x and (x in text or text in x) for x in (asked.text, asked.earlier)):
            return True
        return bool(self.subject & subject_terms(text)) if self.subject else page != asked.page


def subject_terms(text: str) -> frozenset[str]:
    own = {term for term, keyword in keywords(text).items() if not keyword.is_common}
    return frozenset(own - forgetting_terms())


def subject_of(request: Statement, targets: Iterable[Statement]) -> frozenset[str]:
    """Of its terms, those that its targets have too, if there are any."""
    own = frozenset(request.subject)
    return own & subject_terms(" ".join(one.text for one in targets)) or own


async def withheld(store: Store) -> list[Withheld]:
    """Newest first."""
    if not (requests := await profile.requests_to_forget(store, MAX_REQUESTS)):
        return []
    subjects = [subject_of(one.statement, one.targets) for one in requests]
    entries = (await postings.read(store, list(frozenset().union(*subjects)))).entries
    naming = [_holding_all(entries, subject) for subject in subjects]
    pointed = [
        [one.statement.page, *one.statement.sources, *(x.page for x in one.targets)]
        for one in requests
    ]
    rows = await profile.page_ids(store, *(list({*chain(*x)}) for x in (pointed, naming)))
    ids, page_of = {page: x for page, _, x in rows}, {passage: page for page, passage, _ in rows}
    return [
        Withheld(
            one, subject, {x: ids[x] for x in (*pages, *map(page_of.get, passages)) if x in ids}
        )
        for one, subject, pages, passages in zip(requests, subjects, pointed, naming, strict=True)
    ]


def _holding_all(entries: Mapping[str, Column], terms: frozenset[str]) -> list[int]:
    if not terms or terms - entries.keys():
        return []
    passages = reduce(np.intersect1d, (np.unique(entries[term]["passage"]) for term in terms))
    return list(map(int, passages[-MAX_PASSAGES:]))
