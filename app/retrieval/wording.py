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
# What comes before such a question may weigh this much, against the question's 1.
LEAD_IN_WEIGHT = 0.3
# A date is matched as a date, so its words count for little.
DATE_WORD_WEIGHT = 0.2

_IDENTIFIER = re.compile(r"(?=.{5})(?=.*[^\W\d_]).*[\d_./]")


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
    text = query[-QUERY_CHARS:]
    question = _last_question(text) if len(query) > QUERY_CHARS else text
    words = list(dict.fromkeys(terms(text)))
    days, phrases = dates.asked_about(question, today)
    return Wording(
        text=text,
        words=words,
        lead_in=set() if question is text else set(words) - set(terms(question)),
        date_words=set(terms(" ".join(phrases))) if phrases else set(),
        days=days,
    )


def _last_question(text: str) -> str:
    """The last sentence that says anything, or the one before if that asks and this does not."""
    telling = [sentence for sentence in sentences(text) if terms(sentence)][-2:]
    asking = [sentence for sentence in telling if sentence.rstrip().endswith(("?", "？"))]
    return "".join(telling) if asking and asking[-1] != telling[-1] else [text, *telling][-1]
