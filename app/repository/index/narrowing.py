"""Which passages may pass a filter, as far as indexes tell without reading a page.

A search looks only among those, and still tests the page of each that it finds.
"""

from collections.abc import Iterable
from functools import cached_property, reduce
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from app.domain.filters import EVERYTHING, Filter, TagGroup, TagMatch
from app.repository.database import Database
from app.repository.index.postings import Postings
from app.repository.pages.filters import Where
from app.text import facets

# A filter that passes no more is always narrow.
FEW_PASSAGES = 1_000
# An exact search's time grows with how many pass, and HNSW's with how many fail for each.
FEW_BY_ROOT = 24

# By passage number.
Mask = NDArray[np.bool_]
# Of the passage `passage`. A newer one than the mask may be of a page that was rebuilt since.
IS_ALLOWED = (
    "CASE WHEN passage < $end::integer THEN get_bit($bits::bytea, passage) = 1 ELSE true END"
)
# The passages of the pages `passing`. The first takes a third of the time. But in a table that is
# small and has no statistics, the planner would compare each of the owner's rows with every number.
_AT_ONCE = "passages WHERE owner = $owner AND page = ANY(passing)"
_ONE_BY_ONE = """
    unnest(passing) AS wanted,
    LATERAL (SELECT number FROM passages WHERE owner = $owner AND page = wanted OFFSET 0) AS own
"""
_LARGE = 10_000


def few_of(owner_passages: int) -> int:
    """The most passages that a narrow filter lets through."""
    return max(FEW_PASSAGES, FEW_BY_ROOT * isqrt(owner_passages))


def listed_of(owner_passages: int) -> int:
    """The same for a filter that `by_columns` lists, whose passages mostly lie together on disk."""
    return 2 * few_of(owner_passages)


class Allowed:
    """All the passages that pass a filter, and perhaps some more."""

    def __init__(self, mask: Mask, few: int) -> None:
        self.mask, self.count = mask, int(np.count_nonzero(mask))
        self.is_narrow = self.count <= few

    @cached_property
    def numbers(self) -> list[int]:
        numbers: list[int] = np.flatnonzero(self.mask).tolist()
        return numbers

    @cached_property
    def values(self) -> dict[str, object]:
        """A statement's `$bits` and `$end`, and if it is narrow, its `$allowed`."""
        bits = np.packbits(self.mask, bitorder="little").tobytes()
        return {"bits": bits, "end": len(self.mask), "allowed": self.is_narrow and self.numbers}


def terms_of(wanted: Filter) -> list[str]:
    """Those whose entries `by_facets` needs."""
    nothing = _Facets(Postings(0, 0, {}, 0))
    nothing.passing(wanted)
    return nothing.asked


def by_facets(wanted: Filter, found: Postings) -> Mask | None:
    """None if it names no tag, speaker or metadata."""
    return _Facets(found).passing(wanted)


class _Facets:
    def __init__(self, found: Postings) -> None:
        self._found = found
        self.asked: list[str] = []

    def passing(self, wanted: Filter) -> Mask | None:
        masks = []
        if wanted.tags is not None:
            masks.append(self._tagged(wanted.tags))
        if wanted.speaker:
            masks.append(self._having(facets.of_speaker(wanted.speaker)))
        if values := facets.of_metadata(wanted.metadata or {}):
            masks.append(self._all(map(self._having, values)) | self._having(facets.MUCH_METADATA))
        return self._all(masks) | self._having(facets.UNKNOWN) if masks else None

    def _tagged(self, match: TagMatch | TagGroup) -> Mask:
        if isinstance(match, TagGroup):
            parts = map(self._tagged, match.parts)
            if match.operator == "and":
                return self._all(parts)
            return self._any(parts) if match.operator == "or" else ~self._any(parts)
        if match.mode == "exact":
            return self._having(facets.of_all_tags(match.tags))
        each = (self._having(facets.of_tag(tag)) for tag in match.tags)
        tagged = self._any(each) if match.tags and match.mode.startswith("any") else self._all(each)
        if match.mode.endswith("strict"):
            return tagged
        return tagged | self._having(facets.of_all_tags([]))

    def _having(self, term: str) -> Mask:
        self.asked.append(term)
        mask = np.zeros(self._found.end, bool)
        if term in self._found.entries:
            mask[self._found.entries[term]["passage"]] = True
        return mask

    def _all(self, masks: Iterable[Mask]) -> Mask:
        return reduce(np.logical_and, masks, np.ones(self._found.end, bool))

    def _any(self, masks: Iterable[Mask]) -> Mask:
        return reduce(np.logical_or, masks, np.zeros(self._found.end, bool))


async def by_columns(
    database: Database, owner_id: str, wanted: Filter, found: Postings
) -> Mask | None:
    """By what `pages` has an index for. None if it names no such thing, or too many pages pass.

    None too if a page has got passages since `found` was read, which may lack the older ones.
    """
    indexed = Filter(
        conversation_id=wanted.conversation_id,
        document_id=wanted.document_id,
        after=wanted.after,
        before=wanted.before,
        page_ids=wanted.page_ids,
    )
    if indexed == EVERYTHING:
        return None
    where = Where(indexed)
    own = _AT_ONCE if found.passages > _LARGE else _ONE_BY_ONE
    statement = f"""
        SELECT (SELECT coalesce(string_agg(int4send(number), ''), '') FROM {own})
        FROM (SELECT ARRAY(
            SELECT number FROM {where.pages} AND number + 0 < $end LIMIT $most + 1
        ) OFFSET 0) AS listed (passing)
        WHERE cardinality(passing) <= $most
    """
    async with database.store(owner_id) as store:
        packed = await store.value(
            statement, most=listed_of(found.passages), end=found.end, **where.values
        )
    if packed is None or (numbers := np.frombuffer(packed, ">i4")).max(initial=0) >= found.end:
        return None
    mask = np.zeros(found.end, bool)
    mask[numbers] = True
    return mask
