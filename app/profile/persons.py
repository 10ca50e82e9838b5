"""Whom a statement tells of: its speaker, or someone in their life. This reads English only."""

import re

from app.domain.statements import Statement
from app.models.words import rarity
from app.profile.judge import Judge
from app.text.terms import terms

_CHILD = "child children kid baby toddler teenager eldest oldest youngest twin"
# The words of a row may mean the same person. `partner` and `pets` are topics too.
_ROWS = (
    "partner wife husband spouse girlfriend boyfriend gf bf fiance fiancé fiancee fiancée hubby ex",
    *(f"son boy {_CHILD}", f"daughter girl {_CHILD}", "sister sis", "brother"),
    *("mother mum mom mam parent folks", "father dad parent folks"),
    *("grandmother grandma granny gran nan nana", "grandfather grandpa grandad granddad"),
    *("grandchild grandchildren grandson granddaughter", "aunt auntie", "uncle", "cousin"),
    *("niece", "nephew", "friend mate buddy", "colleague coworker co-worker teammate boss"),
    *("flatmate roommate housemate", "neighbour neighbor", "pets pet dog puppy cat kitten"),
)
_RELATION = re.compile(rf"\b({'|'.join(' '.join(_ROWS).split())})s?\b")
# News of these people may change what such a word says of the speaker.
_IMPLIED = {
    **dict.fromkeys(["married", "single", "divorced", "engaged"], "partner"),
    "pregnant": "baby",
    "alone": "partner flatmate",
}
# Such as "good news," or "so".
_LEAD = r"(?:[\w ]{1,20}[,!]+ )?(?:(?:so|and|oh|ok|well|also|btw|fyi|apparently|turns out) )*"
_OPENS_OTHER = re.compile(
    rf"{_LEAD}(?:(?:my|our|a) (?:\w+ )??|(?!ex\b)){_RELATION.pattern}(?=,? ?(\w*))"
)
_OPENS_SPEAKER = re.compile(rf"{_LEAD}(?:i|im|ive|(?:just |finally )?\w+ed)\b")
# The speaker is in the first clause too.
_WITH_SPEAKER = re.compile(
    r"(?: \w+)? and i\b|(?:(?![,;.!]| (?:and|so|but|because) ).)*?\b(?:i|me|my|mine|us|our)\b"
)
_SPEAKERS_CLAUSE = re.compile(r"\b(?:i|im|ive|we|weve)\b.*")
_HE_OR_SHE = re.compile(r"\b(?:hes?|shes?|him|his|her|herself|himself)\b")


def are_of_two_people(judge: Judge, earlier: Statement, later: Statement) -> bool:
    """Whether one tells only of someone whom the other does not mention."""
    # An answer is about what was asked.
    if not later.question and (someone := _someone_else(later)):
        return not (someone & _mentioned(earlier) or _changes_speaker_too(judge, later))
    someone, text = _someone_else(earlier), later.text.lower()
    is_of_speaker = _OPENS_SPEAKER.match(text) and not _HE_OR_SHE.search(text)
    return bool(someone and is_of_speaker and not someone & _mentioned(later))


def _changes_speaker_too(judge: Judge, one: Statement) -> bool:
    """As in "my mum got ill so I moved to York"."""
    verdicts = map(judge.by_words, _SPEAKERS_CLAUSE.findall(one.text.lower()))
    return any(x.chances.change >= x.cuts.change for x in verdicts)


def _someone_else(one: Statement) -> set[str]:
    """The relation and the name of whom it opens with, unless the speaker is meant too."""
    text, first = one.text.lower(), one.text.partition(" ")[0]
    if found := _OPENS_OTHER.match(text):
        someone, text = _relations(found[1]) | _names(found[2]), text[found.end() :]
    elif _HE_OR_SHE.match(text):
        someone = _relations(one.earlier or "")
    elif first.istitle() and _names(first) and _HE_OR_SHE.search(text):
        # A name may be that of any relation.
        someone, text = _names(first) | _relations(" ".join(_ROWS)), text[len(first) :]
    else:
        return set()
    return set() if _WITH_SPEAKER.match(text) else someone


def _mentioned(one: Statement) -> set[str]:
    text = " ".join(filter(None, [one.question, one.earlier, one.text])).lower()
    implied = " ".join(_IMPLIED.get(word, "") for word in re.findall(r"\w+", text))
    return {*_relations(f"{text} {implied}"), *_names(text), one.topic}


def _relations(text: str) -> set[str]:
    words = set(_RELATION.findall(text.lower()))
    return {row[0] for row in map(str.split, _ROWS) if words.intersection(row)}


def _names(text: str) -> set[str]:
    return {term for term in terms(text) if rarity(term) == 1}
