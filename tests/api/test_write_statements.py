"""How many round trips a write takes."""

import pytest

from tests.calls import memorize, ok, pages
from tests.conftest import CLUSTER_URL
from tests.production.pooler import pgbouncer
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


def keyed_turn(number):
    return {"user_message": f"Hive {number}?", "idempotency_key": f"key-{number}"}


def as_adapters_send(number):
    messages = [
        {"role": "user", "content": f"Hive {number}?"},
        {"type": "function_call", "call_id": "1", "name": "weigh", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "40 kg"},
        {"role": "assistant", "content": "It is heavy."},
    ]
    return {"messages": messages, "idempotency_key": f"key-{number}", "timestamp": "2025-03-10"}


def as_hooks_send(number):
    said = {"role": "user", "content": f"Hive {number}?", "timestamp": f"2025-03-10T10:0{number}Z"}
    return {"messages": [said, said | {"role": "assistant"}], "skip_copies": True}


@pytest.mark.parametrize("conversation", [None, "bees"])
@pytest.mark.parametrize("turn", [keyed_turn, as_adapters_send, as_hooks_send])
async def test_a_client_s_write_is_one_statement(server, api, owner, turn, conversation):
    labels = {"owner_id": owner, "conversation_id": conversation}
    first = await ok(api, "/memorize", labels | turn(0))
    with round_trips(server) as sent:
        assert (await ok(api, "/memorize", labels | turn(1)))["created"]
    assert len(sent) == 1

    await ok(api, "/forget", {"owner_id": owner, "page_ids": first["page_ids"]})
    with round_trips(server) as sent:
        assert (await ok(api, "/memorize/batch", {"turns": [labels | turn(2)]}))["created"]
    assert len(sent) == 1


async def test_so_it_is_through_pgbouncer(start, database_url, owner, tmp_path):
    with pgbouncer(database_url, tmp_path) as pooled:
        server = start(pooled(database_url), enrichment={"enabled": False})
        labels = {"owner_id": owner, "conversation_id": "bees"}
        await ok(server.api, "/memorize", labels | as_adapters_send(0))
        with round_trips(server) as sent:
            await ok(server.api, "/memorize", labels | as_adapters_send(1))
        assert len(sent) == 1
        assert sorted(page["turn_number"] for page in await pages(server.api, owner)) == [0, 1]
        server.stop()
