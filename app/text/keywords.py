"""The words of a query as keywords, in whatever language it is."""

from typing import NamedTuple

from app.text.languages import languages
from app.text.spelling import fold, is_unspaced
from app.text.stems import possible_stems
from app.text.stopwords import stopwords
from app.text.terms import plain_words, terms, words

# A stopword still matches, as the language is a guess and the lists are broad.
STOPWORD_WEIGHT = 0.3
# The short ones are seldom anything else.
SHORT_STOPWORD_WEIGHT = 0.1
SHORT_LETTERS = 3
# Only about every other pair of characters is a word.
PAIR_WEIGHT = 0.6


class Keyword(NamedTuple):
    weight: float = 1
    # The terms that other forms of the word are indexed by.
    stems: tuple[str, ...] = ()

    @property
    def is_common(self) -> bool:
        return self.weight <= STOPWORD_WEIGHT


def keywords(text: str) -> dict[str, Keyword]:
    """By term."""
    written_in = languages(text)
    if written_in == ("en",):
        return dict.fromkeys(terms(text), Keyword())
    found: dict[str, Keyword] = {}
    common = [stopwords(language) for language in written_in if language != "en"]
    for word in words(text):
        if is_unspaced(word):
            found |= _characters(word, common)
            continue
        found = dict.fromkeys(terms(word), Keyword()) | found
        for part in plain_words(word):
            # What is a stopword in English is a bear in French ("ours") or a bridge in Polish.
            if own := terms(part) or ([] if "en" in written_in else [fold(part)]):
                found[own[0]] = Keyword(_weight(part.lower(), common), possible_stems(part))
    return found


def asked_terms(text: str) -> set[str]:
    """All that a search for this text looks up."""
    return {one for term, keyword in keywords(text).items() for one in (term, *keyword.stems)}


def _weight(word: str, common: list[frozenset[str]]) -> float:
    if not any(word in listed for listed in common):
        return 1
    return STOPWORD_WEIGHT if len(word) > SHORT_LETTERS else SHORT_STOPWORD_WEIGHT


def _characters(run: str, common: list[frozenset[str]]) -> dict[str, Keyword]:
    """Characters and their pairs, which count for less where they are part of a stopword."""
    spans = (run[at : at + size] for size in range(1, 6) for at in range(len(run) - size + 1))
    listed = " ".join(span for span in spans if any(span in one for one in common))
    # Of these, "我的" is no more of a word than its halves are.
    alone = {character for character in run if any(character in one for one in common)}

    def weight(term: str) -> float:
        if term in listed or all(character in alone for character in term):
            return SHORT_STOPWORD_WEIGHT
        return PAIR_WEIGHT if len(term) > 1 else 1

    return {term: Keyword(weight(term)) for term in terms(run)}
