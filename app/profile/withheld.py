"""What a person has asked in a chat to be forgotten. It stays stored, and is not brought up."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from uuid import UUID

import numpy as np

from app.domain.statements import Statement
from app.models.network import Column
from app.models.words import forgetting_terms
from app.repository import profile
from app.repository.index import postings
from app.repository.profile import Request, Stored
from app.repository.store import Store
from app.text.keywords import keywords

# The newest requests are heeded, each for the newest passages that name its subject.
MAX_REQUESTS = 200
MAX_PASSAGES = 500


@dataclass(frozen=True)
class Withheld:
    request: Request
    # By number: its own, those that it points to, and all that name its subject.
    pages: dict[int, UUID]

    @cached_property
    def subject(self) -> frozenset[str]:
        """The terms by which it names what is to be forgotten. "Forget that" has none."""
        return frozenset(self.request.statement.subject)

    @cached_property
    def terms(self) -> frozenset[str]:
        """Those of the request, and of all that it is about."""
        said = [self.request.statement, *self.request.targets]
        return subject_terms(" ".join(f"{x.earlier or ''} {x.text}" for x in said))

    def covers(self, one: Statement | Stored) -> bool:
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


def resolved(request: Request) -> Request:
    """With only the terms that name its subject, and only the words that it is about."""
    asked, targets = request.statement, request.targets
    own, pointed_to = frozenset(asked.subject), subject_terms(asked.earlier or "")
    if named := own & subject_terms(" ".join(one.text for one in targets)) or own & pointed_to:
        # "Forget that I have gout" is about what was said of gout, and not about the last turn.
        targets = [one for one in targets if named & subject_terms(one.text)]
        asked = asked if own & pointed_to else asked._replace(earlier=None, sources=[])
    subject = named or (() if asked.earlier else own)
    return request._replace(statement=asked._replace(subject=sorted(subject)), targets=targets)


async def withheld(store: Store) -> list[Withheld]:
    """Newest first."""
    requests = list(map(resolved, await profile.requests_to_forget(store, MAX_REQUESTS)))
    if not requests:
        return []
    subjects = [frozenset(one.statement.subject) for one in requests]
    entries = (await postings.read(store, list(frozenset().union(*subjects)))).entries
    naming = [_holding_all(entries, subject) for subject in subjects]
    pointed = [
        [one.statement.page, *one.statement.sources, *(x.page for x in one.targets)]
        for one in requests
    ]
    rows = await profile.page_ids(store, *(list({*chain(*x)}) for x in (pointed, naming)))
    ids, page_of = {page: x for page, _, x in rows}, {passage: page for page, passage, _ in rows}
    return [
        Withheld(one, {x: ids[x] for x in (*pages, *map(page_of.get, passages)) if x in ids})
        for one, pages, passages in zip(requests, pointed, naming, strict=True)
    ]


def _holding_all(entries: Mapping[str, Column], terms: frozenset[str]) -> list[int]:
    if not terms or terms - entries.keys():
        return []
    passages = reduce(np.intersect1d, (np.unique(entries[term]["passage"]) for term in terms))
    return list(map(int, passages[-MAX_PASSAGES:]))
