"""How many round trips the vectors job takes for one turn, from its claim to its commit."""

from types import SimpleNamespace

import pytest

from app.domain.pages import Page, exchange
from app.jobs.vectors import Embedding
from app.repository.jobs import claims
from app.runtime.wiring import running
from app.services.memorize import memorize
from app.services.storing.sending import Sending
from app.telemetry.logs import request_id
from tests.servers import settings_for, sql
from tests.statements import round_trips


@pytest.mark.parametrize(("said", "trips"), [("Write a haiku.", 14), ("I keep bees.", 17)])
async def test_a_turn_without_and_with_a_statement(database_url, said, trips):
    async with running(settings_for(database_url, enrichment={"enabled": False})) as gam:
        embedding = Embedding(gam, None)
        assert await embedding.is_ready()
        await memorize(
            gam, [("ann", Sending([Page(messages=exchange(said, "Gladly."))]))], wait=False
        )
        # Only what is sent for a request is counted.
        request_id.set("job")

        with round_trips(SimpleNamespace(gam=gam)) as sent:
            assert await embedding.is_ready()
            async with gam.database.connection() as db:
                claim = await claims.claim(db, "vectors", after_owner="", limit=1, lease_seconds=60)
            await embedding(claim)

    assert len(sent) == trips, [x[:60] for x in sent]
    assert not await sql(database_url, "SELECT FROM jobs")
