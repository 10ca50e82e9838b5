"""English words too common to say what a text is about."""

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
