"""How many round trips a write takes."""

import pytest

from tests.calls import memorize
from tests.conftest import CLUSTER_URL
from tests.statements import round_trips

pytestmark = pytest.mark.skipif(CLUSTER_URL != "", reason="Citus needs a transaction for each")


async def test_a_plain_write_is_one_statement(server, api, owner):
    with round_trips(server) as sent:
        await memorize(api, owner, "I keep bees.", wait=False)
    assert len(sent) == 1


async def test_the_count_has_the_start_and_end_of_a_transaction(server, api, owner):
    with round_trips(server) as sent:
        await memorize(api, owner, "I keep bees.", document_id="bees", wait=False)
    assert (sent[0], sent[-1]) == ("BEGIN;", "COMMIT;")
