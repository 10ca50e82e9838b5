"""Telling in a query the lines that wrap many stored messages, such as a channel's header."""

import re
from collections.abc import Sequence
from functools import reduce

import numpy as np

from app.repository.database import Database
from app.repository.index import postings
from app.repository.index.postings import Postings
from app.search.keywords import off_the_loop_if_many
from app.text.splitting import is_question
from app.text.terms import terms

# A line whose words come together in so many passages, and seldom apart, is boilerplate.
PASSAGES = 4
# So many lines at each end of a query are looked at, if they are no longer than this.
EDGE_LINES, LINE_CHARS = 16, 400
# Less than this is a name or a greeting.
FEWEST_CHARS = 30

# A stamp in brackets, or a tag, may share its line with the request.
_LINE = re.compile(r"[^\n\]>]*[\n\]>]?")


async def unwrapped(database: Database, owner_ids: Sequence[str], text: str) -> tuple[str, str]:
    """The rest of the text, and those lines. There are none if no word would be left."""
    lines = list(filter(None, _LINE.findall(text.strip())))
    edges = (*lines[:EDGE_LINES], *lines[-EDGE_LINES:]) if len(lines) > 1 else ()
    by_line = {
        line: set(terms(line))
        for line in edges
        if len(line) <= LINE_CHARS and not is_question(line)
    }
    found = []
    for owner_id in owner_ids if by_line else ():
        async with database.store(owner_id) as store:
            found.append(await postings.read(store, list(set().union(*by_line.values()))))

    def parted() -> tuple[str, str]:
        common = {x for x, own in by_line.items() if any(_is_common(own, one) for one in found)}
        left = "".join(line for line in lines if line not in common)
        wrapping = "".join(sorted(common))
        is_wrapped = len(wrapping) >= FEWEST_CHARS and terms(left[:LINE_CHARS] + left[-LINE_CHARS:])
        return (left, wrapping) if is_wrapped else (text, "")

    return await off_the_loop_if_many(found, parted)


def _is_common(line: set[str], found: Postings) -> bool:
    """Its numbers may change, but one that few passages have is what is asked about."""
    numbered = {term for term in line if any(map(str.isdigit, term))}
    sizes = {term: len(found.entries.get(term, ())) for term in line}
    if any(0 < sizes[term] < PASSAGES and len(term) > 4 and ":" not in term for term in numbered):
        return False
    words = line - numbered
    if not words or min(sizes[term] for term in words) < PASSAGES:
        return False
    together = len(reduce(np.intersect1d, (found.entries[term]["passage"] for term in words)))
    return together >= PASSAGES and 1.25 * together > min(sizes[term] for term in words)
