"""What the ResearchAgent asks the LLM for, and what it keeps of the replies."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal
from uuid import UUID

from app.agents.model import TEXT, items, line, list_of, object_of

MAX_SEARCHES = 4
MAX_FINDINGS = 8
MAX_FINDING_CHARS = 500
MAX_QUERY_CHARS = 200
MAX_IDS = 10

By = Literal["everything", "keywords", "meaning", "headers"]

_KINDS: tuple[By, ...] = ("keywords", "meaning", "headers")
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CITATION = re.compile(rf"\s?[\[(]?{_ID.pattern}[\])]?", re.IGNORECASE)
_FINDINGS = list_of(object_of(text=TEXT, page_ids=list_of(TEXT)))
_SEARCH = object_of(by={**TEXT, "enum": list(_KINDS)}, query=TEXT, first_day=TEXT, last_day=TEXT)

PLAN = {
    "title": "plan",
    **object_of(findings=_FINDINGS, searches=list_of(_SEARCH), page_ids=list_of(TEXT)),
}
REFLECTION = {
    "title": "reflection",
    **object_of(findings=_FINDINGS, enough={"type": "boolean"}, missing=TEXT),
}


@dataclass(frozen=True)
class Search:
    """With no query, it lists the pages of those days or with those ids."""

    by: By = "everything"
    query: str = ""
    first_day: date | None = None
    last_day: date | None = None
    page_ids: tuple[UUID, ...] = ()

    def shown(self) -> dict[str, Any]:
        if self.page_ids:
            return {"page_ids": [str(page_id) for page_id in self.page_ids]}
        return {name: str(value) for name, value in vars(self).items() if value}


@dataclass(frozen=True)
class Finding:
    text: str
    page_ids: list[UUID]

    def shown(self) -> dict[str, Any]:
        return {"text": self.text, "page_ids": [str(page_id) for page_id in self.page_ids]}


def read_searches(reply: Mapping[str, Any]) -> list[Search]:
    asked = (_search(one) for one in items(reply.get("searches")))
    searches = [one for one in dict.fromkeys(asked) if one.query or one.first_day or one.last_day]
    page_ids = tuple(_ids(reply.get("page_ids"))[:MAX_IDS])
    return searches[:MAX_SEARCHES] + [Search(page_ids=page_ids)] * bool(page_ids)


def read_findings(reply: Mapping[str, Any], seen: Collection[UUID]) -> list[Finding]:
    """Only statements that rest on a page that the model was shown."""
    findings = {}
    for one in items(reply.get("findings")):
        text = line(one.get("text") if isinstance(one, dict) else one, MAX_FINDING_CHARS)
        text = _CITATION.sub("", text).strip()
        if text and (cited := [page_id for page_id in _ids(one) if page_id in seen]):
            findings[text] = Finding(text, cited)
    return list(findings.values())[:MAX_FINDINGS]


def summarise(findings: Collection[Finding], returned: Collection[UUID]) -> str | None:
    """The findings whose pages are returned, each followed by those pages' ids."""
    sentences = []
    for finding in findings:
        if cited := [f"[{page_id}]" for page_id in finding.page_ids if page_id in returned]:
            sentences.append(" ".join([finding.text, *cited]))
    return "\n".join(sentences) or None


def _search(asked: object) -> Search:
    fields = asked if isinstance(asked, dict) else {"query": asked}
    return Search(
        by=next((kind for kind in _KINDS if kind == fields.get("by")), "everything"),
        query=line(fields.get("query"), MAX_QUERY_CHARS),
        first_day=_day(fields.get("first_day")),
        last_day=_day(fields.get("last_day")),
    )


def _day(value: object) -> date | None:
    with suppress(ValueError):
        day = date.fromisoformat(line(value, len("YYYY-MM-DD")))
        # The calendar's ends are how models write "no limit".
        return day if date.min < day < date.max else None
    return None


def _ids(value: object) -> list[UUID]:
    """Wherever they stand in it, as models also cite in the text."""
    return list(dict.fromkeys(map(UUID, _ID.findall(str(value)))))
