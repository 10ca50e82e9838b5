"""Giving pages their abstracts: in the background, and for older pages on request."""

from collections.abc import Collection
from dataclasses import dataclass

from app.agents.memory import MAX_TURN_BYTES, write_abstract
from app.agents.model import Model
from app.agents.paging import abstract_passages
from app.errors import ConflictError
from app.repository import abstracts, backfill, jobs, owners, writing
from app.repository.jobs import Claim
from app.services.runtime import Gam
from app.tokens import count_tokens

_BYTES_PER_TOKEN = 4


class Abstracting:
    """Does `abstract` jobs, one page to a claim."""

    def __init__(self, gam: Gam, model: Model) -> None:
        self._gam = gam
        self._model = model

    async def is_ready(self) -> bool:
        return True

    async def __call__(self, claim: Claim) -> None:
        gam, owner_id, [number] = self._gam, claim.owner_id, claim.pages
        async with gam.database.connection() as db:
            owner = await owners.get(db, owner_id)
            turns = await abstracts.with_earlier_turns(db, owner_id, number)
            # An imported page may have brought its abstract along.
            if not (owner and turns) or turns[-1].abstract:
                await jobs.finish(db, claim)
                return
        *earlier, page = turns
        window = gam.settings.llm.context_window
        abstract = await write_abstract(self._model, page, earlier, owner.mission, window)
        passages = abstract_passages(abstract, page.said_at)

        async with gam.database.transaction() as db:
            # Unlike `owners.lock`, this does not bring a forgotten owner back.
            await owners.lock_for_deletion(db, owner_id)
            now = await abstracts.with_earlier_turns(db, owner_id, number)
            if [one.id for one in now] != [one.id for one in turns]:
                # The abstract may tell of a turn that was forgotten meanwhile.
                await jobs.release(db, claim)
            elif await jobs.finish(db, claim):
                await writing.add_abstract(db, owner_id, page.id, abstract, passages)
                await abstracts.note_sources(db, owner_id, [page.id])
        gam.work_queued.ring()


@dataclass(frozen=True)
class Estimate:
    missing: int
    queued: int
    prompt_tokens: int


async def count_missing(gam: Gam, owner_ids: Collection[str] | None) -> Estimate:
    async with gam.database.connection() as db:
        backlog = await backfill.count(db, owner_ids, MAX_TURN_BYTES // _BYTES_PER_TOKEN)
    # Each page is read once for itself, and in part as an earlier turn of the next ones.
    earlier = min(backlog.tokens, backlog.missing * MAX_TURN_BYTES // 8 // _BYTES_PER_TOKEN)
    instructions = backlog.missing * count_tokens(gam.prompts.system("memory"))
    tokens = instructions + backlog.tokens + abstracts.EARLIER_TURNS * earlier
    return Estimate(backlog.missing, backlog.queued, tokens)


async def fill_in(gam: Gam, owner_ids: Collection[str] | None, max_pages: int) -> int:
    """Queue pages that have no abstract from an LLM. Returns how many."""
    if gam.chat is None:
        raise ConflictError("No LLM is configured. Set GAM_LLM__PROVIDER, and restart the server.")
    async with gam.database.connection() as db:
        queued = await backfill.queue(db, owner_ids, max_pages)
    gam.work_queued.ring()
    return queued
