"""All that a search can read of an owner before its query is encoded, in one statement."""

from collections.abc import Sequence
from typing import NamedTuple

from app.domain.filters import Filter
from app.domain.owners import OwnerEncoder
from app.repository import profile
from app.repository.index import postings
from app.repository.index.postings import Postings
from app.repository.index.statements import ALL
from app.repository.selects import Select, together
from app.repository.store import Store

_STATE = Select(
    f"SELECT encoder, EXISTS (SELECT FROM {ALL} AND kind = 'forget') FROM owners"
    " WHERE owner = $owner"
)


class Lookup(NamedTuple):
    keywords: Postings
    encoder: OwnerEncoder
    # Whether it has ever asked in a chat to have something forgotten.
    has_requests: bool
    # Whether its last pages are about to get their vectors and statements.
    is_fresh: bool
    profile: profile.Sources


async def read(store: Store, terms: Sequence[str], for_profile: Filter | None) -> Lookup:
    """With no filter, nothing of the profile is read."""
    selects = [postings.select(terms), _STATE, postings.select_freshness()]
    selects += profile.selects(for_profile) if for_profile else []
    entries, state, fresh, *rest = await together(store, selects)
    encoder, has_requests = state[0] if state else (OwnerEncoder.DEFAULT, False)
    keywords, is_fresh = postings.of(entries, terms), any(one for (one,) in fresh)
    return Lookup(keywords, OwnerEncoder(encoder), has_requests, is_fresh, profile.sources(*rest))
