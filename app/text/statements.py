"""The sentences of a page in which its owner may be saying something of themselves.

This goes by form alone. Whether a sentence lasts is for `app.profile.judge` to say.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from app.domain.pages import Message, Page
from app.text.terms import terms, words

MAX_SENTENCE_CHARS = 400
# Of a longer message, the start and the end are read: the middle is what was pasted.
MAX_SENTENCES = 16
MAX_MESSAGE_CHARS = 6_000
# A longer note, like one with a document id, is a document, whose "I" may be anyone.
MAX_NOTE_CHARS = 2_000

_SHORTEST_QUOTATION = 2
_FILLERS = frozenset(
    terms("btw way fyi oh im ive really remember reminder note please pls said like told still")
)
_DENIAL = re.compile(r"\b(?:no|not|never|cannot|cant|dont|wont|used to)\b|n['’]t\b", re.IGNORECASE)
_LOG_LINES = 3
_NUMBER = re.compile(r"\d+")
_NOT_OWN_WORDS = re.compile(
    r"""```.*?(?:```|\Z) | \"\"\".*?\"\"\" | <([\w-]{1,40}+)[^<>\n]{0,200}>.*?</\1>
    | \A\[(?=[^\]\n]*\d)[^\[\]\n]{1,200}\][ ]
    | ^[ ]{0,3}(?:>|\#{1,6}[ ])[^\n]*
    | ^(?:From|Subject):[ ].* | ^(?:Dear[ ][^\n]{1,40},$).*
    | ^\*[^*\n]{3,80}\*[ ][^\n]*""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_TAG = re.compile(r"<(/?)([\w-]{1,40})")
_QUOTED = re.compile(
    r"\"[^\"]{1,2000}\"|[“„][^“”„]{1,2000}[”“]|«[^«»]{1,2000}»|「[^「」]{1,2000}」"
    r"|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}['’](?!\w)"
)
# A title or a term in quotes is part of its sentence. More than this is someone's speech.
_TERM_WORDS = 4
_ASIDE = r"(?:by the way|btw|fyi|p\.?s\b\.?|oh,? and|for the record|just so you know)\b"
_BREAK = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St|vs))(?<!\bMrs)(?<!\b(?:e\.g|i\.e))[.!?…؟।]+[)\]]?(?=\s|\Z)"
    # Not where a long line was only wrapped.
    r"|[。！？]+|\n(?<![^\n]{59}[\w,]\n)|\n(?![a-z]{2})"
    rf"|(?<=[\w,;]) [-–—]+ +(?=I\b)|[,;] (?=(?i:{_ASIDE}),? \w)"
)
_OPENS_ASIDE = re.compile(rf"\W*{_ASIDE}", re.IGNORECASE)
_COLON = re.compile(r":(?=\s|\Z)|：")
_BULLET = re.compile(r"\s*(?:(?:[-*•]|\d{1,2}[.)])\s+)?")
_ASKS = re.compile(r"[?？؟][\s!?)]*\Z|吗。?\Z")
_AUXILIARY = "(?:am|is|are|was|do|does|did|can|could|should|would|will|shall)"
# Where a question starts in English, which is often typed with no question mark.
_QUESTION = re.compile(
    rf"""(?:\A|[,;]\s*|\s[-–—]\s|\s(?=(?:so|what|how)\s))(?:(?:so|but|and)\s+)?
    (?: (?:what|which|where|when|who|why|how)(?:'s|(?:\s+\w+){{0,2}}?\s+{_AUXILIARY})\s+
            (?:i|we|you|my|the|a|an|some|it|there)\b
      | {_AUXILIARY}\s+(?:i|we|you|u|there)\b )""",
    re.VERBOSE | re.IGNORECASE,
)
_OPENS_QUESTION = re.compile(
    # A speaker's name may stand first.
    rf"(?:\w+: )?(?:¿|(?:{_AUXILIARY}|have|has|what|which|where|who|why|how|if|any)\b)",
    re.IGNORECASE,
)
_OPENS_PLAY = re.compile(
    r"\b(?:let'?s|can we|shall we|want to|wanna) (?:do an? |start an? )?(?:role.?play|pretend)"
    r"|\bstay in character"
    # A role that is given to the assistant alone leaves the user as they are.
    r"|(?:^|[.!?:] )pretend (?:that )?(?:we|i|you\b[^.!?]{0,99}\bi(?:'m| am))\b",
    re.IGNORECASE,
)
_ENDS_PLAY = re.compile(
    r"\b(?:out of character|ooc|irl|in real life|back to reality|for real|seriously|by the way|btw"
    r"|(?:stop|end|enough|done)\b[^.!?]{0,20}\b(?:role.?play|pretend|game|scene))",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;，、،]|\s[-–—]\s|(?<![,;])\s(?=¿)")


@dataclass(frozen=True)
class Sentence:
    """`text` stands in the message as it is."""

    text: str
    start: int
    # What comes before a colon only tells whose words follow.
    is_lead: bool = False
    # As "by the way", which returns to the speaker's own voice.
    is_aside: bool = False
    # Whether what it may introduce is set apart in quotes, and so ends with them.
    precedes_quote: bool = False


def is_owners(page: Page, message: Message) -> bool:
    is_document = page.kind == "note" and (len(message.text) > MAX_NOTE_CHARS or page.document_id)
    return message.role == "user" and not is_document


def quotations(page: Page, claimed: Sequence[str]) -> list[str]:
    """Those that the owner did say, as the page has them. Models mend case and quotes."""
    found: list[str] = []
    for text in claimed[:MAX_SENTENCES]:
        parts = re.findall(r"\w+", text)
        if len("".join(parts)) >= _SHORTEST_QUOTATION and len(text) <= MAX_SENTENCE_CHARS:
            pattern = r"\W{1,4}".join(parts) + r"(?![a-z])[.!。]?"
            said = re.compile(f"(?<![a-z]){pattern}", re.IGNORECASE)
            matches = (said.search(one.text) for one in page.messages if is_owners(page, one))
            found += islice((match[0] for match in matches if match), 1)
    return list(dict.fromkeys(found))


def as_written(page: Page, text: str) -> tuple[str | None, str] | None:
    """Who said these words, and how the page spaces them. The user's messages are tried first."""
    pattern = re.compile(r"\s{1,20}".join(map(re.escape, text.split())) or "(?!)")
    messages = sorted(page.messages, key=lambda one: one.role != "user")
    return next(((x.author, found[0]) for x in messages if (found := pattern.search(x.text))), None)


def gist(text: str) -> str:
    """Whether it denies, and then its terms. Two with one gist say the same."""
    own = dict.fromkeys(term for term in terms(text) if term not in _FILLERS)
    return " ".join(["-" if _DENIAL.search(text) else "+", *(own or words(text.casefold()))])


def is_in_play(message: str, before: Sequence[str]) -> bool:
    """Whether one of the turns before, nearest first, opened a role-play that has not ended."""
    for text in (message[:MAX_MESSAGE_CHARS], *before):
        said = text.partition("\nAssistant: ")[0]
        if _ENDS_PLAY.search(said):
            return False
        if text in before and _OPENS_PLAY.search(said):
            return True
    return False


def own_sentences(message: str) -> list[Sentence]:
    """In order, without code and quotations. A question is cut from the words that lead to it."""
    half = MAX_MESSAGE_CHARS // 2
    masked = _QUOTED.sub(_mask_quote, _NOT_OWN_WORDS.sub(_mask, _without_open_tags(message)))
    if len(message) > MAX_MESSAGE_CHARS:
        masked = masked[:half] + "\0" * (len(message) - 2 * half) + masked[-half:]
    found = [one for span in _spans(masked) for one in _read(message, masked, *span)]
    # Lines that differ only in their numbers are a log.
    templates = [_NUMBER.sub("0", one.text) for one in found]
    counts = Counter(templates)
    found = [one for one, key in zip(found, templates, strict=True) if counts[key] < _LOG_LINES]
    if len(found) > MAX_SENTENCES:
        return found[: MAX_SENTENCES // 2] + found[-MAX_SENTENCES // 2 :]
    return found


def _without_open_tags(text: str) -> str:
    """Else the whole text would be searched for the end of each `<br>`."""
    ends = {
        tag[2]: tag.start()
        for tag in _TAG.finditer(text)
        if text.startswith(">", tag.end()) and tag[1]
    }
    return _TAG.sub(
        lambda tag: tag[0] if ends.get(tag[2], -1) >= tag.start() else f"({tag[0][1:]}", text
    )


def _mask(match: re.Match[str]) -> str:
    return "\0" * (len(match[0]) - 1) + "\n"


def _mask_quote(match: re.Match[str]) -> str:
    quote = match[0]
    if len(quote.split()) > _TERM_WORDS or re.search(r"\bI\b|[.!?。]\W\Z", quote):
        return "\0" * (len(quote) - 1) + ("\n" if quote[-2] in ".!?。" else "\0")
    return "x" * len(quote)


def _spans(masked: str) -> Iterator[tuple[int, int]]:
    start = 0
    for match in _BREAK.finditer(masked):
        yield start, match.start() if match[0][0] in ",; " else match.end()
        start = match.end()
    yield start, len(masked)


def _read(message: str, masked: str, start: int, end: int) -> Iterator[Sentence]:
    bullet = _BULLET.match(masked, start, end)
    start = bullet.end() if bullet else start
    seen = masked[start:end].rstrip()
    marks = bool(_OPENS_ASIDE.match(seen)), "\0" in masked[start : end + 3]
    if (colon := _COLON.search(seen)) and _is_prose(lead := seen[: colon.start()]):
        yield Sentence(message[start : start + len(lead)].strip(), start, True, *marks)
        if colon.end() == len(seen):
            return
    told = seen[: _question_at(seen)].rstrip()
    asked = seen[len(told) :].lstrip(" ,;，、،-–—") if _is_prose(told) else seen
    for at, text in ((start, told), (start + len(seen) - len(asked), asked)):
        if _is_prose(text):
            yield Sentence(message[at : at + len(text)], at, False, *marks)


def _question_at(sentence: str) -> int:
    """Where it stops telling and starts asking, as in "I'm vegan, so what can I cook?"."""
    is_marked = _ASKS.search(sentence)
    if is_marked and _OPENS_QUESTION.match(sentence):
        return 0
    if asking := _QUESTION.search(sentence[:MAX_SENTENCE_CHARS]):
        end = asking.start()
    elif is_marked:
        end = max((end.start() for end in _CLAUSE_END.finditer(sentence)), default=0)
    else:
        return len(sentence)
    # One word, as "Also", only leads up to the question.
    return 0 if sentence[:end].isascii() and sentence[:end].isalpha() else end


def _is_prose(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    return "\0" not in text and len(text) <= MAX_SENTENCE_CHARS and letters > max(1, len(text) / 3)
