"""Reading a query: which of its words count, and for how much."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from app.repository.index.postings import Postings
from app.search.bm25 import idf
from app.search.request import QUERY_CHARS, shortened
from app.search.threads import is_about_a_thread, subject_of
from app.text import dates
from app.text.analyser import SPEAKER_MARK
from app.text.keywords import Keyword, keywords
from app.text.terms import terms

# What stands around the request of a long query may weigh this much, against the question's 1.
LEAD_IN_WEIGHT = 0.3
# A date is matched as a date, so its words count for little.
DATE_WORD_WEIGHT = 0.2

_IDENTIFIER = re.compile(r"(?=.{5})(?=.*[^\W\d_]).*[\d_./]")
# Agents ask what "the user" does "now", and no memory is the better for holding those words.
_FRAMING = re.compile(r"(?<![\w./@-])(?:now|latest|user)(?![\w/@-]|\.\w)", re.IGNORECASE)
# Words that ask about the memories themselves, and not about any subject.
_NO_SUBJECT = frozenset(
    terms(
        "talk chat discuss conversation say said tell told mention know remember recall memory"
        " summary summarize summarise recap happen anything everything far earlier recently please"
    )
)
_LAST_TIME = re.compile(
    r"(?<!the )\blast time\b|\b(?:last|previous|latest|most recent) (?:conversation|chat|session)\b"
    r"|\bwhere (?:did |do |had |have )?we (?:leave|left) (?:it )?off\b|\bwhere were we\b"
    r"|\b(?:the last time|when) we (?:last )?(?:spoke|talked|chatted)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Query:
    # The part of the query that is read.
    text: str
    # By term.
    keywords: dict[str, Keyword]
    lead_in: set[str]
    date_words: set[str]
    # Date terms, each with how well it fits the time asked about.
    days: dict[str, float]
    is_broad: bool = False
    is_about_last_time: bool = False

    @property
    def words(self) -> list[str]:
        return list(self.keywords)

    @property
    def terms(self) -> list[str]:
        """The words, and the stems that find their other forms."""
        return [one for word, keyword in self.keywords.items() for one in (word, *keyword.stems)]

    @property
    def gist(self) -> str:
        """The text without its stopwords, as the encoder's time grows with each word."""
        return " ".join(word for word in self.text.split() if terms(word)) or self.text

    @property
    def is_open_ended(self) -> bool:
        """As "what did we talk about?", which no page matches and any may answer."""
        return all(
            word in _NO_SUBJECT or word in self.date_words or (keyword.is_common and self.days)
            for word, keyword in self.keywords.items()
        )

    @property
    def identifiers(self) -> dict[str, float]:
        """Words such as `ERR_4012` and `pool.py`, for which only an exact match will do."""
        found = [
            word for word in self.words if word not in self.lead_in and _IDENTIFIER.match(word)
        ]
        return dict.fromkeys(found, 1 / max(len(found), 1))

    @property
    def speakers(self) -> dict[str, float]:
        """Any word may be a speaker's name."""
        return {SPEAKER_MARK + word: 1 for word in self.words if word not in self.lead_in}

    @property
    def lookups(self) -> list[str]:
        return list(dict.fromkeys([*self.terms, *self.days, *self.speakers]))

    def weights(self, found: Sequence[Postings]) -> dict[str, float]:
        """Each word's IDF as a share of all."""
        weights = {
            word: idf(found, word, stems)
            * (DATE_WORD_WEIGHT if word in self.date_words else weight)
            for word, (weight, stems) in self.keywords.items()
        }
        lead_in = sum(weights[word] for word in self.lead_in)
        question = sum(weights.values()) - lead_in
        for word in self.lead_in:
            weights[word] *= min(1, LEAD_IN_WEIGHT * question / lead_in)
        total = sum(weights.values())
        return {word: weight / total for word, weight in weights.items()}


async def read_off_the_loop(query: str, today: date) -> Query:
    """In a thread if it may be the first in its language, whose dates must then be loaded."""
    if len(query) <= QUERY_CHARS and dates.is_loaded_for(query):
        return read_query(query, today)
    return await asyncio.to_thread(read_query, query, today)


def read_query(query: str, today: date) -> Query:
    query = query.strip()
    text, question = shortened(query)
    is_broad = is_about_a_thread(question)
    days, phrases = dates.asked_about(question, today)
    if is_broad and (subject := subject_of(question)):
        text = question = subject
    # A query of one word means that word.
    found = keywords(_FRAMING.sub("", _LAST_TIME.sub("", text)) if " " in text else text)
    return Query(
        text=text,
        keywords=found,
        lead_in=set() if question is text else set(found) - set(terms(question)),
        date_words=set(terms(" ".join(phrases))) if phrases else set(),
        days=days,
        is_broad=is_broad,
        is_about_last_time=bool(_LAST_TIME.search(question)),
    )
