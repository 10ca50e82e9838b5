"""Found pages laid out under their headings, as the context that a model reads."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from operator import attrgetter

from app.domain.research import FoundPage, Question
from app.text.layout import TITLE, as_text
from app.text.noise import ending_for


def laid_out(pages: Sequence[FoundPage], question: Question, *, in_time_order: bool) -> str:
    """The day of the best page comes first. A day's pages stay together, in the order said."""
    by_day: dict[date, list[FoundPage]] = defaultdict(list)
    for page in pages:
        by_day[page.local_time.date()].append(page)
    owners, parts = owner_marks(question), [TITLE]
    for day in sorted(by_day) if in_time_order else by_day:
        own = sorted(by_day[day], key=attrgetter("created_at", "place"))
        times = [page.local_time.time().isoformat("minutes") for page in own]
        shows_time = len(set(times)) > 1
        for page, time in zip(own, times, strict=True):
            when = f"{day} {time}" if shows_time else day
            page_id = f" (page {page.page_id})" if question.with_ids else ""
            heading = f"## Memory from {when}{owners[page.owner_id]}{page_id}"
            parts.append(f"{heading}\n{as_text(page.content)}")
    text = "\n\n".join(parts)
    return text + ending_for(text)


def owner_marks(question: Question) -> dict[str, str]:
    """Quoted, since an owner's name may be any text."""
    if len(question.owner_ids) == 1:
        return {question.owner_ids[0]: ""}
    return {
        owner_id: as_text(f" (owner {json.dumps(owner_id, ensure_ascii=False)})")
        for owner_id in question.owner_ids
    }
