"""What a chat asks for: the last words of its user."""

import re
from collections.abc import Sequence

from app.domain.errors import InvalidInputError
from app.domain.limits import MAX_QUERY_CHARS
from app.domain.pages import Message
from app.transcripts.messages import FILE_MARKS

_MARK = re.compile(f"^(?:{'|'.join(map(re.escape, FILE_MARKS.values()))})$", re.MULTILINE)


def split_request(chat: Sequence[Message]) -> tuple[str, list[Message]]:
    """The request, and all the other messages. A picture alone goes with the words before it."""
    users = [at for at, one in enumerate(chat) if one.role == "user" and one.text]
    if not users:
        raise InvalidInputError(
            "messages: none of them is a user's message, which would be the request."
            " A blank one and a tool's result do not count."
        )
    at = next((at for at in reversed(users) if _words(chat[at])), users[-1])
    return _ends(_words(chat[at]) or chat[at].text), [*chat[:at], *chat[at + 1 :]]


def _words(message: Message) -> str:
    return _MARK.sub("", message.text).strip()


def _ends(text: str) -> str:
    """A long message's request stands at one of its ends."""
    half = (MAX_QUERY_CHARS - 1) // 2
    return text if len(text) <= MAX_QUERY_CHARS else f"{text[:half]}\n{text[-half:]}"
