"""The ResearchAgent: plan, search, integrate and reflect, starting from a search with no model."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain, zip_longest
from typing import Any, TypeVar
from uuid import UUID

from app.agents.evidence import Lead, Searcher, leads
from app.agents.memory import MAX_MISSION_BYTES, abridge
from app.agents.merging import merge
from app.agents.model import Model, NonsenseError
from app.agents.plans import Finding, Plan, Reflection, Report, Search
from app.agents.previews import preview
from app.config import Research
from app.prompts import Name
from app.repository.index.excerpts import PageKey
from app.search.candidates import Candidate
from app.search.packing import Room
from app.search.timing import Stopwatch

QUESTION_CHARS = 1_000
RECENT_CONTEXT_CHARS = 2_000
# The findings are written from what the reflection reads, so it reads more than the planner.
REFLECT_PREVIEWS = 4

R = TypeVar("R", bound=Report)


class ResearchAgent:
    """One question's research. Whenever `run` stops or fails, what it has so far can be used."""

    def __init__(
        self,
        model: Model,
        searcher: Searcher,
        first: Sequence[Candidate],
        settings: Research,
        watch: Stopwatch,
    ) -> None:
        self._model = model
        self._searcher = searcher
        self._first = first
        self._settings = settings
        self._sizes = model.prompts.settings
        self._watch = watch
        self._tried: list[Search] = []
        self._added: dict[PageKey, Lead] = {}
        # The pages that the model was shown.
        self.seen: dict[UUID, Lead] = {}
        self.findings: list[Finding] = []
        self.iterations = 1

    def candidates(self, room: Room) -> list[Candidate]:
        cited = {lead.page for lead in self._cited()}
        return merge(self._first, list(self._added.values()), cited, room)

    async def run(self, mission: str | None) -> None:
        question = self._searcher.question
        today = (question.now or datetime.now(UTC)).astimezone(question.zone or UTC).date()
        # As in the search, the end of a long text matters most.
        asked = question.query[-QUESTION_CHARS:]
        chat = "\n".join(message.signed_text for message in question.chat)
        task = {
            "mission": abridge(mission or "", MAX_MISSION_BYTES),
            "today": f"{today} ({today:%A})",
            "recent_context": chat[-RECENT_CONTEXT_CHARS:],
            "question": asked,
        }
        best, missing = leads(self._first, asked), ""
        for iteration in range(1, self._settings.max_iterations + 1):
            self.iterations = iteration
            searches = await self._plan(task, best, missing)
            if not (new := await self._search(searches)):
                return
            # The pages that led here keep up to half of the room, as an answer may need both.
            room = self._sizes.max_pages_in_reflect_prompt
            kept = _distinct([*self._cited(), *best])[: max(room // 2, room - len(new))]
            best = _distinct([*new[: room - len(kept)], *kept])
            enough, missing = await self._reflect(task, best)
            if enough:
                return

    async def _plan(self, task: dict[str, Any], best: list[Lead], missing: str) -> list[Search]:
        shown = _distinct([*self._cited(), *best])[: self._sizes.max_pages_in_plan_prompt]
        tried = [search.shown() for search in self._tried]
        data = task | {"missing": missing, "tried": tried}
        plan = await self._ask("plan", Plan, data, shown, self._sizes.content_preview_length)
        return [search for search in plan.to_run() if search not in self._tried]

    async def _search(self, searches: list[Search]) -> list[Lead]:
        """Run them side by side. Returns the pages that are new, each search's best first."""
        if not searches:
            return []
        self._tried += searches
        limit = self._settings.max_pages_per_iteration
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._searcher.find(search, limit)) for search in searches]
        seen = {lead.page: lead for lead in self.seen.values()}
        found = [
            # A page that was previewed is still new when more of it is asked for, by id.
            [lead.after(seen.get(lead.page)) for lead in task.result()]
            if search.page_ids
            else [lead for lead in task.result() if lead.page not in seen]
            for search, task in zip(searches, tasks, strict=True)
        ]
        new = _distinct([lead for lead in chain(*zip_longest(*found)) if lead])[:limit]
        self._added |= {lead.page: lead for lead in new}
        self._watch.lap("search", searches=[one.shown() for one in searches], new_pages=len(new))
        return new

    async def _reflect(self, task: dict[str, Any], shown: list[Lead]) -> tuple[bool, str]:
        chars = REFLECT_PREVIEWS * self._sizes.content_preview_length
        reflection = await self._ask("reflect", Reflection, task, shown, chars)
        return reflection.enough, reflection.missing

    async def _ask(
        self,
        name: Name,
        form: type[R],
        data: dict[str, Any],
        shown: list[Lead],
        chars: int,
    ) -> R:
        evidence = await self._searcher.read(shown)
        self.seen |= {one.page.id: one.lead for one in evidence}
        pages = await asyncio.to_thread(lambda: [preview(e, chars, self._sizes) for e in evidence])
        data = data | {
            "findings": [finding.model_dump(mode="json") for finding in self.findings],
            "pages": pages,
        }
        reply = await self._model.ask(name, data, form)
        findings = reply.form.supported(self.seen)
        # A later plan sees less than the reflection did, and so does not overrule it.
        if findings and (name == "reflect" or not self.findings):
            self.findings = findings
        self._watch.lap(
            name,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            iteration=self.iterations,
            pages=len(pages),
            findings=len(findings),
        )
        if not reply.form.model_fields_set:
            raise NonsenseError(self._model.chat.name)
        return reply.form

    def _cited(self) -> list[Lead]:
        return [self.seen[page_id] for finding in self.findings for page_id in finding.page_ids]


def _distinct(found: list[Lead]) -> list[Lead]:
    """The first lead to each page."""
    by_page: dict[PageKey, Lead] = {}
    for lead in found:
        by_page.setdefault(lead.page, lead)
    return list(by_page.values())
