"""Folding what was said many times into one hit, so that it cannot hide what was said once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from app.repository.index.candidates import Candidate
from app.repository.index.repeats import Repeats
from app.search.ranking import WEIGHTS, Hit

# How many pages make a routine: with the same words, or the same but for their numbers.
# Fewer of those are as likely to be a list of facts, and they all fit.
SAME_PAGES = 5
SIMILAR_PAGES = 16
_VARIANTS = 2**32
# A keyword match this far above its weakest fellow's shows that the query names its number.
_STANDS_OUT = 1.1

# By owner, and by the range of likenesses that they share.
Routines = Mapping[tuple[str, range], Repeats]


def routines_among(found: Iterable[Candidate]) -> list[range]:
    """Ranges of likeness, among one owner's candidates."""
    by_template = defaultdict(list)
    for one in found:
        if one.likeness is not None:
            by_template[one.likeness // _VARIANTS].append((one.likeness, one.page.number))
    routines = []
    for template, alike in by_template.items():
        if len(alike) < SAME_PAGES:
            continue
        pages = defaultdict(set)
        for likeness, page in alike:
            pages[likeness].add(page)
        same = [range(one, one + 1) for one in pages if len(pages[one]) >= SAME_PAGES]
        others = {page for one, page in alike if len(pages[one]) < SAME_PAGES}
        # Beside a routine of the very same words, a few pages with other numbers are the news.
        is_similar = len(others) >= SIMILAR_PAGES
        routines += (
            [range(template * _VARIANTS, (template + 1) * _VARIANTS)] if is_similar else same
        )
    return routines


def fold(hits: list[Hit], routines: Routines, *, keep_numbers: bool) -> list[Hit]:
    """The best of each routine stands for it, with a count."""
    for (owner_id, likenesses), repeats in routines.items():
        numbers, differ = set(repeats.passages), len(likenesses) > 1
        alike = [hit for hit in hits if hit.passage in numbers and hit.page.owner_id == owner_id]
        if not alike or (differ and keep_numbers):
            continue
        dropped = set(map(id, alike)) - set(map(id, _telling(alike, repeats) if differ else ()))
        hits = [
            hit._replace(repeats=repeats) if hit is alike[0] else hit
            for hit in hits
            if hit is alike[0] or id(hit) not in dropped
        ]
    return hits


def _telling(alike: Sequence[Hit], repeats: Repeats) -> list[Hit]:
    """Where numbers differ: the newest, and those whose date or number the query names."""
    weakest = min(hit.signals["keyword"] for hit in alike)
    return [
        *(hit for hit in alike if hit.passage == repeats.passages[0]),
        *(hit for hit in alike if hit.signals["date"] >= WEIGHTS.date),
        *(hit for hit in alike if hit.signals["keyword"] > _STANDS_OUT * weakest),
    ]
