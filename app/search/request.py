"""Reading a question: what it asks, of what kind it is, and what its chat adds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, time
from functools import partial

from app.domain.pages import Message, now
from app.domain.research import Question
from app.models.words import classifier
from app.repository.database import Database
from app.search.boilerplate import unwrapped
from app.search.latest import latest_zone
from app.search.long_queries import QUERY_CHARS
from app.search.query import Query, read_query, weighted
from app.search.timing import off_the_loop_if
from app.text import dates
from app.text.escapes import with_letters, written
from app.text.keywords import Keyword, keywords
from app.text.noise import cleaned, cleaned_request

# Of the chat, so many of the last messages are searched with, and this much of both ends of each.
CHAT_MESSAGES = 6
CHAT_END_CHARS = 120
# Of a longer chat, the end is looked through for what the model already has.
HELD_CHARS = 1_000_000
FEW_CHARS = 16
# From this chance on, a request is answered by its kind, even if little matches it.
SURE = 0.8


@dataclass(frozen=True)
class Request:
    query: Query
    # The chat is a signal of its own: pasted before the query, it would drown a new subject.
    chat: Query | None
    # By kind of request, the chance that it is one. `training/examples/requests.txt` has the kinds.
    kinds: dict[str, float]
    # All that the chat holds, with its spacing made plain and a NUL around each text.
    held: str

    @property
    def queries(self) -> list[Query]:
        return [self.query, self.chat] if self.chat else [self.query]

    @property
    def kind(self) -> str:
        return max(self.kinds, key=self.kinds.__getitem__)

    @property
    def wants_every_part(self) -> bool:
        """As a sum or a list does. Too many parts do less harm than too few, so a doubt counts."""
        return self.kinds["all"] > max(self.kinds["fact"] / 2, 0.15)

    @property
    def is_long(self) -> bool:
        """Whether looking through the chat for each candidate takes over a millisecond."""
        return len(self.held) > 5_000

    def holds(self, text: str) -> bool:
        """Whether the chat has these very words. A few, such as "No", must be a whole message."""
        if not self.held:
            return False
        plain = " ".join(text.split())
        return (f"\0 {plain} \0" if len(plain) < FEW_CHARS else plain) in self.held


async def read_request(
    database: Database, question: Question, word_weights: Mapping[str, float]
) -> Request:
    """Its dates are read on the owner's calendar."""
    is_long = len(question.query) > QUERY_CHARS
    text = await off_the_loop_if(is_long, partial(cleaned_request, question.query))
    text, wrapping = await unwrapped(database, question.owner_ids, text)

    def read(today: date) -> Request:
        query = read_query(text, wrapping, today, word_weights)
        held = " ".join("".join(f"\0 {x} \0" for x in _texts(question.chat))[-HELD_CHARS:].split())
        kinds = classifier("requests").chances(query.request)
        return Request(query, _read_chat(question.chat, word_weights), kinds, held)

    # The first query in a language has that language's dates loaded, which takes long too.
    is_long = is_long or bool(question.chat) or not dates.is_loaded_for(text)
    moment = question.now or now()
    today = moment.astimezone(question.zone or UTC).date()
    request = await off_the_loop_if(is_long, partial(read, today))
    if request.query.days and not question.zone:
        zone = await latest_zone(database, question.owner_ids[0], moment)
        their_today = moment.astimezone(zone).date()
        # A date alone is the day that it names, wherever the owner is.
        if their_today != today and moment.time() != time():
            return await off_the_loop_if(is_long, partial(read, their_today))
    return request


def _texts(chat: Sequence[Message]) -> Iterator[str]:
    for message in chat:
        yield message.text
        yield from (with_letters(written(call.result)) for call in message.tool_calls)


def _read_chat(chat: Sequence[Message], weights: Mapping[str, float]) -> Query | None:
    spoken = [one.text for one in chat if one.role in ("user", "assistant") and one.text.strip()]
    texts = [_ends(cleaned(text)) for text in spoken[-CHAT_MESSAGES:]]
    found: dict[str, Keyword] = {}
    for at, text in enumerate(texts, 1):
        # The latest exchange counts in full, the one before it half, and so on.
        age = 1 + (len(texts) - at) // 2
        found |= {term: x._replace(weight=x.weight / age) for term, x in keywords(text).items()}
    text = "\n".join(texts)
    return Query(text, text, weighted(found, weights)) if found else None


def _ends(text: str) -> str:
    if len(text) > 2 * CHAT_END_CHARS:
        text = f"{text[:CHAT_END_CHARS]} {text[-CHAT_END_CHARS:]}"
    return " ".join(text.split())
