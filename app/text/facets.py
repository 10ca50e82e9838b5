"""A page's tags, speakers and metadata as terms, by which the keyword index serves a filter.

No index of `pages` can: row-level security lets one be searched only by leakproof operators, and
those of arrays and JSON are not. A facet's entries have a count of 0, so BM25 is as without them.
"""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

from app.domain.pages import Page

# No word starts with it.
MARK = "="
# Stands for all the facets of a passage that was stored before there were any.
UNKNOWN = f"{MARK}unknown"
# Stands for the metadata of a page that has more than so many values.
MUCH_METADATA = f"{MARK}much"
METADATA_VALUES = 32


def of_page(page: Page) -> set[str]:
    speakers = {of_speaker(one.speaker) for one in page.messages if one.speaker}
    values = list(islice(_values(page.metadata, ()), METADATA_VALUES + 1))
    metadata = filter(None, values) if len(values) <= METADATA_VALUES else [MUCH_METADATA]
    return {of_all_tags(page.tags), *map(of_tag, page.tags), *speakers, *metadata}


def of_tag(tag: str) -> str:
    return _term("tag", tag)


def of_all_tags(tags: Iterable[str]) -> str:
    """For the pages that have just these, which may be none."""
    return _term("tags", sorted(set(tags)))


def of_speaker(name: str) -> str:
    return _term("speaker", name.casefold())


def of_metadata(wanted: Mapping[str, Any]) -> list[str]:
    """A page whose metadata contains this has them all, or else `MUCH_METADATA`."""
    return list(filter(None, islice(_values(wanted, ()), METADATA_VALUES)))


def _values(inside: Any, path: tuple[Any, ...]) -> Iterator[str | None]:
    """A facet for each plain value under its keys, and None for each list or object."""
    is_object = isinstance(inside, Mapping)
    for key, value in inside.items() if is_object else enumerate(inside):
        keys = (*path, key) if is_object else path
        if isinstance(value, Mapping | list | tuple):
            yield None
            yield from _values(value, keys)
        elif isinstance(value, int | float):
            # To PostgreSQL, 1 and 1.0 are one number. So are 0 and -0.0.
            yield _term("value", keys, float(Decimal(value)) + 0)
        else:
            yield _term("value", keys, value)


def _term(*parts: object) -> str:
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).digest()
    return MARK + b64encode(digest).decode()
