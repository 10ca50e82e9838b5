"""Finding what a long query asks, among the transcript or the pasted text around it."""

import re

from app.text.splitting import is_question, sentences

# Of a longer query, this much around its request is read.
QUERY_CHARS = 500
_LONGEST_REQUEST_CHARS = 300

_PARAGRAPH_END = re.compile(r"(?<=\n)[ \t\r]*\n")
_ORDERS = re.compile(
    r"\W*(?:(?:user|human): )?(?:(?:now|so|ok|okay|and|also|then),? )?"
    r"(?:please|(?:can|could|would|will) you|i (?:need|want|would like)|i'd like|let's|tell|remind"
    r"|give|show|find|help|write|draft|suggest|recommend|plan|explain|check|fix|summari[sz]e|list"
    r"|make|send|book|review|reply|what|where|when|which|who|how)\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:i|me|my|we|our|us)\b", re.IGNORECASE)


def is_request(text: str) -> bool:
    return is_question(text) or bool(_ORDERS.match(text))


def shortened(query: str) -> tuple[str, str]:
    """The part to read, and within it, the request."""
    if len(query) <= QUERY_CHARS:
        return query, query
    paragraphs = [
        [s for s in sentences(p) if any(map(str.isalnum, s))] for p in _PARAGRAPH_END.split(query)
    ]
    found = [(sentence, len(own)) for own in paragraphs for sentence in own]
    if not found:
        return query[-QUERY_CHARS:], query[-QUERY_CHARS:]

    def likelihood(at: int) -> tuple[float, int]:
        sentence, in_paragraph = found[at]
        wording = 2 * is_question(sentence) + 1.5 * bool(_ORDERS.match(sentence))
        # People put their request first, last, or apart from what they paste.
        place = max(2 * (at >= len(found) - 2), 1.5 * (at == 0), at >= len(found) - 4)
        is_apart = in_paragraph <= 2 and len(paragraphs) > 1
        return min(wording, 2.5) + 0.5 * bool(_PERSONAL.search(sentence)) + place + is_apart, at

    best = max(range(len(found)), key=likelihood)
    # What closes a query often says more of its request.
    end = len(found) if best >= len(found) - 2 else best + 1
    request = " ".join(sentence.strip() for sentence, _ in found[best:end])[
        -_LONGEST_REQUEST_CHARS:
    ]
    room = QUERY_CHARS - len(request)
    before = " ".join(sentence.strip() for sentence, _ in found[max(best - 20, 0) : best])[-room:]
    after = " ".join(sentence.strip() for sentence, _ in found[end : end + 20])[
        : room - len(before)
    ]
    return " ".join(filter(None, [before, request, after])), request
