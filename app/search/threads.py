"""Questions about a whole thread: its order, its course, or all of its parts."""

import re

from app.text.terms import terms

_CUES = re.compile(
    # "The order" alone is as often a purchase.
    r"\b(?:(?:in (?:what|which|that)|what) (?:order|sequence)(?! (?:number|id|#))"
    r"|(?:in )?the (?:order|sequence)(?= (?:in which|of)\b)"
    r"|in the (?:order|sequence)(?= (?:that|they|it|i|we)\b)"
    r"|in order(?! (?:to|for|#?\d))|chronolog\w*|timeline of|over time|evolved?|progressed"
    r"|summar(?:y|i[sz]e)|recap|(?:developed|changed|unfolded) (?:so far|since)"
    r"|list (?:all|every\w*)|all (?:of )?the (?:times|things)|every time"
    r"|(?:across|throughout) (?:all )?(?:of )?(?:my|our) \w+)\b",
    re.IGNORECASE,
)
_COURSE = re.compile(
    r"\bhow (?:did|has|have) [^.?!]{1,60} (?:develop|change|unfold)", re.IGNORECASE
)
# Words about the answer that is wanted. They would match talk of lists and summaries instead.
_FRAMING = frozenset(
    terms(
        "list walk give provide bring brought mention discuss discussion talk conversation chat"
        " session aspect topic item different various related key including comprehensive complete"
        " detailed thorough brief quick clear overview develop far"
        " one two three four five six seven eight nine ten"
    )
)


def is_about_a_thread(question: str) -> bool:
    return bool(_CUES.search(question) or _COURSE.search(question))


def subject_of(question: str) -> str:
    """From its first word that names a subject to its last. Empty if there is none."""
    words = [word for word in _CUES.sub("", question).split() if not _FRAMING & {*terms(word)}]
    telling = [at for at, word in enumerate(words) if terms(word.lower())]
    return " ".join(words[telling[0] : telling[-1] + 1]) if telling else ""
