"""The first statement of a search: each owner's keywords, state and profile."""

from collections.abc import Sequence
from typing import NamedTuple

from app.domain.owners import OwnerEncoder
from app.domain.research import Question
from app.profile.lines import Material
from app.profile.withheld import Withheld, withheld
from app.repository.index import lookup
from app.repository.index.lookup import Lookup
from app.repository.index.postings import Postings
from app.search.index import Index, await_vectors
from app.search.readers import Reader
from app.search.timing import side_by_side


class Searched(NamedTuple):
    """An owner, as one search knows it."""

    keywords: Postings
    encoder: OwnerEncoder
    readers: Sequence[Reader]
    # Its sources are empty unless the profile was asked for.
    profile: Material


async def look_up(
    index: Index, question: Question, terms: Sequence[str], *, with_profile: bool = False
) -> dict[str, Searched]:
    async def read(owner_id: str) -> tuple[Lookup, list[Withheld]]:
        async with index.database.store(owner_id) as store:
            found = await lookup.read(store, terms, question.filter if with_profile else None)
            is_needed = found.has_requests and (with_profile or not question.knows_withheld)
            return found, await withheld(store) if is_needed else []

    async def searched(owner_id: str) -> Searched:
        found, requests = await read(owner_id)
        if found.is_fresh and index.awaits_vectors:
            await await_vectors(index.database, owner_id)
            found, requests = await read(owner_id)
        readers, material = index.readers.of(found.encoder), Material(found.profile, requests)
        return Searched(found.keywords, found.encoder, readers, material)

    owners = await side_by_side(map(searched, question.owner_ids))
    return dict(zip(question.owner_ids, owners, strict=True))
