"""What the MemoryAgent says of a turn's statements, and what is kept of that."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, get_args

from pydantic import BeforeValidator, WithJsonSchema, model_validator

from app.agents.model import Form, as_line
from app.domain.pages import Marked, MarkKind
from app.domain.statements import MAX_DAYS, Statement
from app.profile.exchanges import exchanges
from app.profile.turns import Turn
from app.text.statements import MAX_SENTENCE_CHARS, MAX_SENTENCES, quotations

_DAYS = re.compile(r"\s*(\d{1,9})(?:\.\d*)?(?: days?)?\s*")
_NUMBER = re.compile(r"\d{1,9}")
_NUMBERS = re.compile(r"[\d\s,#\[\]'\"]*")


def _kind(value: object) -> str:
    named = (kind for kind in get_args(MarkKind) if kind.rstrip("s") in str(value).lower())
    return next(named, "lasts")


def _days(value: object) -> int:
    found = _DAYS.fullmatch(str(value))
    return min(int(found[1]), MAX_DAYS) if found else 0


def _numbers(value: object) -> list[int] | None:
    """None for what is no answer, such as a statement's words in place of its number."""
    return list(map(int, _NUMBER.findall(str(value)))) if _NUMBERS.fullmatch(str(value)) else None


class Claimed(Form):
    text: Annotated[str, as_line(MAX_SENTENCE_CHARS)] = ""
    kind: Annotated[MarkKind, BeforeValidator(_kind)] = "lasts"
    days: Annotated[int, BeforeValidator(_days)] = 0
    replaces: Annotated[
        list[int] | None,
        BeforeValidator(_numbers),
        WithJsonSchema({"type": "array", "items": {"type": "integer"}}),
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _find_text(cls, claimed: object) -> object:
        """Models give the words bare, or under a name of their own."""
        if not isinstance(claimed, dict):
            return {"text": claimed}
        words = (x for name, x in claimed.items() if name not in cls.model_fields)
        return {
            "text": max((x for x in words if isinstance(x, str)), key=len, default="")
        } | claimed


def marks_of(
    turn: Turn, claims: Sequence[Claimed], shown: Sequence[Statement]
) -> list[Marked] | None:
    """None leaves the page to the judge: a model that only retells has decided nothing."""
    claims = claims[:MAX_SENTENCES]
    said = {words: one for one in claims for words in quotations(turn.page, [one.text])}
    if claims and not said:
        return None
    # A line's id and a person's choice go by its words, so a mark takes in its whole sentence.
    sentences = [x.text for x in exchanges(turn.page, turn.before) if not x.sentence.is_lead]
    whole = {words: next((x for x in sentences if words in x), words) for words in said}
    shared = Counter(whole.values())
    return [
        _mark(words if shared[whole[words]] > 1 else whole[words], one, shown)
        for words, one in said.items()
    ]


def _mark(words: str, claimed: Claimed, shown: Sequence[Statement]) -> Marked:
    days = claimed.days if claimed.kind == "while" and claimed.days else None
    if claimed.replaces is None:
        return Marked(words, claimed.kind, days)
    ids = [str(one.id) for one in shown]
    replaced = [one for number, one in enumerate(ids, 1) if number in claimed.replaces]
    return Marked(words, claimed.kind, days, ids, replaced)
