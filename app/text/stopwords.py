"""Words too common to say what a text is about."""

from functools import cache

import stopwordsiso

from app.text.spelling import fold

# English ones are left out of the index.
STOPWORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being both but by
    can could d did didn do does doesn doing don during each for from had has have having he her
    here hers him his how i if in into is isn it its just ll m me more most my myself no nor not
    of on once only or other our ours over own re s same she should so some such t than that the
    their theirs them then there these they this those through to too until up ve very was wasn we
    were what when where which while who whom whose why will with would you your yours
    """.split()  # noqa: SIM905
)


@cache
def stopwords(language: str) -> frozenset[str]:
    """With and without accents. The library's lists hold some telling words too."""
    if language == "en":
        return STOPWORDS
    listed = stopwordsiso.stopwords(language)
    return frozenset([*listed, *map(fold, listed)])
