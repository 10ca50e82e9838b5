"""Giving pages their abstracts."""

from collections.abc import Mapping
from dataclasses import replace

from app.agents.earlier import Shown, earlier_statements
from app.agents.memory import is_told_of, write_abstract
from app.agents.model import Model
from app.domain.pages import Page
from app.profile.turns import read_turns
from app.repository import owners
from app.repository.jobs import claims
from app.repository.jobs.claims import Claim
from app.repository.pages import abstracts, reading
from app.services.gam import Gam
from app.text.analyser import abstract_passages


async def write_abstracts(gam: Gam, model: Model, claim: Claim) -> None:
    """One page to a claim."""
    [number] = claim.pages
    async with gam.database.store(claim.owner_id) as store:
        bank = await owners.bank(store)
        turns = await abstracts.with_earlier_turns(store, number)
        read = await read_turns(store, [number])
        # An imported page may have brought its abstract along.
        if not (bank and turns and read) or turns[number].abstract:
            await claims.finish(store, claim)
            return

    *earlier, page = turns.values()
    turn, shown = read[0]._replace(page=page), Shown([], {})
    if is_told_of(model, "earlier_statements"):
        judge = gam.readers.of(claim.encoder)[0].judge
        shown = await earlier_statements(gam.database, judge, claim.owner_id, turn)
    window = gam.settings.llm.context_window
    abstract = await write_abstract(model, turn, earlier, shown.statements, bank.mission, window)

    async with gam.database.store(claim.owner_id, atomic=True) as store:
        # Unlike `owners.lock`, this does not bring a forgotten owner back.
        await owners.lock_for_deletion(store)
        now = await abstracts.with_earlier_turns(store, number)
        quoted = await reading.by_number(store, list(shown.pages))
        if (_words(now), _words(quoted)) != (_words(turns), _words(shown.pages)):
            # The abstract may tell of what was forgotten or edited meanwhile.
            await claims.release(store, claim)
        elif await claims.finish(store, claim):
            page = replace(now[number], abstract=abstract)
            sources = [one.id for one in (*earlier, *quoted.values())]
            await abstracts.save(store, number, page, abstract_passages(page), sources)
    gam.database.work_queued.notify()


def _words(turns: Mapping[int, Page]) -> list[object]:
    return [(page.id, page.title, page.messages, page.tags) for page in turns.values()]
