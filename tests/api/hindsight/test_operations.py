"""An async retain while its background work is held up or fails."""

from tests.api.hindsight.protocol import bank, recall, retain
from tests.calls import eventually, ok
from tests.scripted_llm import Gate, ScriptedLlm
from tests.servers import sql


async def test_the_pages_are_there_while_the_operation_is_under_way(start):
    with ScriptedLlm() as llm:
        gate = Gate({"summary": "A red boat", "headers": ["boats"]})
        llm.chat = lambda _: gate
        server = start(llm=llm.settings("openai"))
        api = server.api
        await api.put(bank("ann"), json={"mission": "Track the harbour"})
        operation = (await retain(api, "ann", "My boat is red"))["operation_id"]

        async def status():
            return (await api.get(f"{bank('ann')}/operations/{operation}")).json()["status"]

        await gate.reached()
        assert "Track the harbour" in llm.chats[0].system + llm.chats[0].user
        assert await status() == "processing"
        assert "My boat is red" in (await recall(api, "ann", "boat"))[0]["text"]

        async def failed():
            return await status() == "failed"

        give_up = "UPDATE jobs SET due_at = NULL, claim = NULL WHERE kind = 'abstract'"
        await sql(server.database_url, give_up)
        await eventually(failed)

        await ok(api, "/forget", {"owner_id": "ann", "all": True})
        gate.release()
        assert await status() == "not_found"
        assert await sql(server.database_url, "TABLE operations") == []
        server.stop()


async def test_old_operations_are_dropped(api, db, owner):
    old = (await retain(api, owner, "one"))["operation_id"]
    await db.execute("UPDATE operations SET created_at = '2020-01-01' WHERE id = $1", old)
    await retain(api, owner, "two")
    assert (await api.get(f"{bank(owner)}/operations/{old}")).json()["status"] == "not_found"
