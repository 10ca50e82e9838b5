"""Whether a page holds a phrase."""

import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from app.domain.pages import Page


def holds(page: Page, phrase: str) -> bool:
    """In its text, tool calls or title, whatever the case, spacing and Unicode form.

    A space at an end of the phrase says that a word ends there.
    """
    wanted = _plain(phrase)
    start, end = r"(?<!\w)" * phrase[0].isspace(), r"(?!\w)" * phrase[-1].isspace()
    return any(
        wanted in text and (not (start or end) or re.search(start + re.escape(wanted) + end, text))
        for text in map(_plain, _texts(page))
    )


def _texts(page: Page) -> Iterator[str]:
    """Only what was sent. GAM's own labels, such as a role, are in pages of every subject."""
    yield from [page.title or "", *page.section]
    for _, run in groupby(page.messages, lambda message: message.role):
        yield "\n".join(message.text for message in run)
    for call in (call for message in page.messages for call in message.tool_calls):
        values = [call.tool_name, call.arguments, call.result]
        yield from (
            json.dumps(one, ensure_ascii=False)
            for one in values
            if one is not None and not isinstance(one, str)
        )
        # As JSON, a call's quotes and backslashes are escaped.
        yield from _strings(values)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        yield value.replace('\\"', '"').replace("\\\\", "\\")
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
