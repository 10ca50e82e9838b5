"""Reading a query: which of its words count, and for how much."""

import re
from dataclasses import dataclass
from datetime import date

from app.repository.postings import Postings
from app.retrieval import dates
from app.retrieval.bm25 import idf
from app.retrieval.splitting import sentences
from app.retrieval.terms import terms

# A longer query is usually a transcript, and its question comes last.
QUERY_CHARS = 500
# Or it is a question followed by instructions.
OPENING_CHARS = 200
# What comes before such a question may weigh this much, against the question's 1.
LEAD_IN_WEIGHT = 0.3
# A date is matched as a date, so its words count for little.
DATE_WORD_WEIGHT = 0.2

_IDENTIFIER = re.compile(r"(?=.{5})(?=.*[^\W\d_]).*[\d_./]")
# Words that ask about the memories themselves, and not about any subject.
_NO_SUBJECT = frozenset(
    terms(
        "talk chat discuss conversation say said tell told mention know remember recall memory"
        " summary summarize summarise recap happen anything everything far earlier recently please"
    )
)


@dataclass(frozen=True)
class Wording:
    # The part of the query that is read.
    text: str
    words: list[str]
    lead_in: set[str]
    date_words: set[str]
    # Date terms, each with how well it fits the time asked about.
    days: dict[str, float]

    @property
    def gist(self) -> str:
        """The text without its stopwords, as the encoder's time grows with each word."""
        return " ".join(word for word in self.text.split() if terms(word)) or self.text

    @property
    def is_open_ended(self) -> bool:
        """As "what did we talk about?", which no page matches and any may answer."""
        return all(word in _NO_SUBJECT or word in self.date_words for word in self.words)

    @property
    def identifiers(self) -> dict[str, float]:
        """Words such as `ERR_4012` and `pool.py`, for which only an exact match will do."""
        found = [
            word for word in self.words if word not in self.lead_in and _IDENTIFIER.match(word)
        ]
        return dict.fromkeys(found, 1 / max(len(found), 1))

    def weights(self, found: Postings) -> dict[str, float]:
        """Each word's IDF as a share of all."""
        weights = {
            word: idf(found, word) * (DATE_WORD_WEIGHT if word in self.date_words else 1)
            for word in self.words
        }
        lead_in = sum(weights[word] for word in self.lead_in)
        question = sum(weights.values()) - lead_in
        for word in self.lead_in:
            weights[word] *= min(1, LEAD_IN_WEIGHT * question / lead_in)
        total = sum(weights.values())
        return {word: weight / total for word, weight in weights.items()}


def read_query(query: str, today: date) -> Wording:
    query = query.strip()
    text, question = _shortened(query) if len(query) > QUERY_CHARS else (query, query)
    words = list(dict.fromkeys(terms(text)))
    days, phrases = dates.asked_about(question, today)
    return Wording(
        text=text,
        words=words,
        lead_in=set() if question is text else set(words) - set(terms(question)),
        date_words=set(terms(" ".join(phrases))) if phrases else set(),
        days=days,
    )


def _shortened(query: str) -> tuple[str, str]:
    """The part to read, and within it, the question."""
    end = query[-QUERY_CHARS:]
    telling = [sentence for sentence in sentences(end) if terms(sentence)]
    if asking := [sentence for sentence in telling[-4:] if _asks(sentence)]:
        return end, asking[-1] if asking[-1] == telling[-1] else f"{asking[-1]} {telling[-1]}"
    opening = sentences(query[:OPENING_CHARS])[0]
    if _asks(opening) and not any(map(_asks, telling)):
        return f"{opening} {end}", opening
    return end, telling[-1] if telling else end


def _asks(sentence: str) -> bool:
    return sentence.rstrip().endswith(("?", "？"))
