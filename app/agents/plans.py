"""What the ResearchAgent asks the LLM for, and what it keeps of the replies."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from typing import Annotated, Any
from uuid import UUID

from pydantic import BeforeValidator, WithJsonSchema, model_validator
from pydantic.json_schema import SkipJsonSchema

from app.agents.model import Form, as_line, items, line
from app.domain.research import SearchBy

MAX_SEARCHES = 4
MAX_FINDINGS = 8
MAX_FINDING_CHARS = 500
MAX_QUERY_CHARS = 200
MAX_IDS = 10

_KINDS = ("keywords", "meaning", "headers")
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CITATION = re.compile(rf"\s?[\[(]?{_ID.pattern}[\])]?", re.IGNORECASE)


def _day(value: object) -> date | None:
    with suppress(ValueError):
        day = date.fromisoformat(str(value).strip()[: len("YYYY-MM-DD")])
        # The calendar's ends are how models write "no limit".
        return day if date.min < day < date.max else None
    return None


def _ids(value: object) -> list[UUID]:
    """Wherever they stand in it, as models also cite in the text."""
    return list(dict.fromkeys(map(UUID, _ID.findall(str(value)))))


# Not every server takes a `format`, so days and ids are asked for as plain strings.
Day = Annotated[date | None, BeforeValidator(_day), WithJsonSchema({"type": "string"})]
PageIds = Annotated[
    tuple[UUID, ...],
    BeforeValidator(_ids),
    WithJsonSchema({"type": "array", "items": {"type": "string"}}),
]
By = Annotated[
    SearchBy,
    BeforeValidator(lambda by: by if by in _KINDS else "everything"),
    WithJsonSchema({"type": "string", "enum": list(_KINDS)}),
]


# With no query, it lists the pages of those days or with those ids.
class Search(Form):
    by: By = "everything"
    query: Annotated[str, as_line(MAX_QUERY_CHARS)] = ""
    first_day: Day = None
    last_day: Day = None
    page_ids: SkipJsonSchema[PageIds] = ()

    @model_validator(mode="before")
    @classmethod
    def _take_bare_query(cls, asked: object) -> object:
        return asked if isinstance(asked, dict) else {"query": asked}

    def shown(self) -> dict[str, Any]:
        if self.page_ids:
            return {"page_ids": [str(page_id) for page_id in self.page_ids]}
        return {name: str(value) for name, value in self if value}


class Finding(Form):
    text: str
    page_ids: PageIds

    @model_validator(mode="before")
    @classmethod
    def _take_ids_out_of_text(cls, stated: object) -> object:
        text = line(stated.get("text") if isinstance(stated, dict) else stated, MAX_FINDING_CHARS)
        return {"text": _CITATION.sub("", text).strip(), "page_ids": stated}


class Report(Form):
    findings: Annotated[list[Finding], BeforeValidator(items)] = []

    def supported(self, seen: Collection[UUID]) -> list[Finding]:
        """Only statements that rest on a page that the model was shown."""
        kept = {}
        for one in self.findings:
            if one.text and (cited := [page_id for page_id in one.page_ids if page_id in seen]):
                kept[one.text] = Finding(text=one.text, page_ids=tuple(cited))
        return list(kept.values())[:MAX_FINDINGS]


class Plan(Report, title="plan"):
    searches: Annotated[list[Search], BeforeValidator(items)] = []
    page_ids: PageIds = ()

    def to_run(self) -> list[Search]:
        asked = (one.model_copy(update={"page_ids": ()}) for one in self.searches)
        searches = [
            one for one in dict.fromkeys(asked) if one.query or one.first_day or one.last_day
        ]
        by_id = [Search(page_ids=self.page_ids[:MAX_IDS])] if self.page_ids else []
        return searches[:MAX_SEARCHES] + by_id


class Reflection(Report, title="reflection"):
    # Another round costs two calls, so only a clear no starts one.
    enough: Annotated[bool, BeforeValidator(lambda said: str(said).lower() != "false")] = True
    missing: Annotated[str, as_line(MAX_FINDING_CHARS)] = ""


def summarise(findings: Collection[Finding], returned: Collection[UUID]) -> str | None:
    """The findings whose pages are returned, each followed by those pages' ids."""
    sentences = []
    for finding in findings:
        if cited := [f"[{page_id}]" for page_id in finding.page_ids if page_id in returned]:
            sentences.append(" ".join([finding.text, *cited]))
    return "\n".join(sentences) or None
