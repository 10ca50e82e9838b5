"""Turns such as "ok, thanks!", which are searched like any other but ask for nothing."""

import re
from itertools import islice

from app.search.ranking import Hit

# Its words may still be what is looked for, as when "hello" is stored and asked.
_LITERAL_HITS = 3
_DAMPING = 0.1
_PHRASES = re.compile(
    r"""(?:\W*\b(?:ok(?:ay)?|yes|yeah|yep|no|nope|sure|please|why|lol|continue|go\ (?:on|ahead)
    |(?:got|do)\ it|that\ (?:works|worked|helps)|(?:(?:sounds|looks)\ )?(?:good|great|perfect|cool)
    |(?:thanks|thank\ you|thx)(?:\ (?:so|very)\ much|\ a\ lot)?|(?:hi|hello|hey)(?:\ there)?
    |(?:good)?bye|good\ (?:morning|night))\b){1,5}\W*""",
    re.VERBOSE | re.IGNORECASE,
)


def is_small_talk(text: str) -> bool:
    return bool(_PHRASES.fullmatch(text))


def damped(hits: list[Hit]) -> list[Hit]:
    """All but a few that hold its words fall far below the usual floor."""
    literal = list(islice((hit for hit in hits if hit.signals["keyword"]), _LITERAL_HITS))
    others = (hit for hit in hits if hit not in literal)
    return sorted(
        [*literal, *(hit._replace(score=hit.score * _DAMPING) for hit in others)],
        key=lambda hit: -hit.score,
    )
