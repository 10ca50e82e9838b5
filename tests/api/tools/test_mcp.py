import json
import os
import subprocess
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from app.runtime.postgres import Cluster
from tests.api.tools.support import KEY, READER
from tests.calls import eventually, memorize, pages, post
from tests.processes import GAM, gam

TURN = {"user_message": "I moved to Porto.", "assistant_message": "Enjoy it."}


@asynccontextmanager
async def connected(server, owner=None, key=KEY, mode="auto"):
    headers = {"Authorization": f"Bearer {key}"} | ({"X-GAM-Owner": owner} if owner else {})
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def check_pinned_session(client):
    tools = (await client.list_tools()).tools
    hints = {t.name: (t.annotations.read_only_hint, t.annotations.destructive_hint) for t in tools}
    assert hints == {
        "gam_memorize": (False, False),
        "gam_research": (True, False),
        "gam_forget": (False, True),
        "gam_profile": (True, False),
    }
    assert not any("owner_id" in tool.input_schema["properties"] for tool in tools)

    stored = await client.call_tool("gam_memorize", TURN)
    for name, arguments, told in [
        ("gam_forget", {}, "exactly one"),
        ("gam_research", {"query": "Porto", "owner_id": "someone else"}, "owner_id: differs"),
        ("gam_recall", {}, "gam_research"),
    ]:
        refused = await client.call_tool(name, arguments)
        assert refused.is_error
        assert told in refused.content[0].text
    found = await client.call_tool("gam_research", {"query": "Porto", "max_tokens": "500"})
    assert not found.is_error
    assert "I moved to Porto." in found.content[0].text
    assert found.meta["page_ids"] == [stored.meta["page_id"]]
    [resource] = (await client.list_resources()).resources

    async def has_profile():
        return "I moved to Porto." in (await client.read_resource(resource.uri)).contents[0].text

    await eventually(has_profile)
    assert "I moved to Porto." in (await client.call_tool("gam_profile", {})).content[0].text
    with pytest.raises(MCPError, match="owner_id: differs"):
        await client.read_resource("gam://profile/someone%20else")
    assert (await client.call_tool("gam_forget", {"all": True})).meta["deleted"] == 1


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_over_http(guarded, owner, mode):
    async with connected(guarded, owner, mode=mode) as client:
        await check_pinned_session(client)


async def test_with_no_pin_the_profiles_address_names_its_owner(guarded, keyed, owner):
    await memorize(keyed, f"{owner}/é", "I moved to Porto.")
    async with connected(guarded) as client:
        [named] = (await client.list_resource_templates()).resource_templates
        read = await client.read_resource(named.uri_template.format(owner_id=f"{owner}%2F%C3%A9"))
        with pytest.raises(MCPError, match="owner_id: required"):
            await client.read_resource("gam://profile")
    assert read.contents[0].text.endswith(": I moved to Porto.")


async def test_the_profile_tells_of_lines_that_did_not_fit(guarded, keyed, owner):
    async def read(**arguments):
        async with connected(guarded, owner) as client:
            result = await client.call_tool("gam_profile", arguments)
        return result.content[0].text, result.meta["omitted"]

    assert await read() == ("Nothing lasting is known of this user yet.", 0)
    for said in ("I'm allergic to peanuts.", "I work as a nurse."):
        await memorize(keyed, owner, said)
    whole, omitted = await read()
    assert (whole.count("\n- "), omitted) == (2, 0) and "did not fit" not in whole
    notice = "Lines that did not fit: {}. gam_research can find them."
    first = whole.rpartition("\n")[0]
    assert await read(max_tokens=30) == (f"{first}\n\n{notice.format(1)}", 1)
    assert await read(max_tokens=0) == (notice.format(2), 2)


async def test_it_shares_the_schemas_and_the_memories_of_the_other_routes(guarded, keyed, owner):
    async with connected(guarded) as client:
        listing = await client.list_tools()
        await client.call_tool("gam_memorize", {"owner_id": owner, **TURN})
    tools = (await keyed.get("/tools?include=profile")).json()
    assert (await keyed.get("/tools")).json() == tools[:-1]
    expected = [tool["function"]["parameters"] for tool in tools]
    assert [tool.input_schema for tool in listing.tools] == expected
    # The list depends on the key and the pin, so no proxy may share it.
    assert listing.cache_scope == "private"
    assert len(await pages(keyed, owner)) == 1


async def test_a_key_that_only_reads(guarded, keyed, owner):
    await memorize(keyed, owner, "I have a cat.", wait=False)
    async with connected(guarded, owner, READER) as client:
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == ["gam_research", "gam_profile"]
        assert (await client.call_tool("gam_forget", {"all": True})).is_error
    assert len(await pages(keyed, owner)) == 1


async def test_a_call_needs_no_session_so_any_replica_can_serve_it(api, owner):
    params = {"name": "gam_memorize", "arguments": {"owner_id": owner, **TURN}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    response = await post(api, "/mcp", request, headers={"Accept": "application/json"})
    assert response.json()["result"]["isError"] is False
    assert "mcp-session-id" not in response.headers
    assert (await api.get("/mcp")).status_code == 405
    assert (await post(api, "/mcp", request, headers={"Host": "other.example"})).status_code == 403


@pytest.mark.parametrize("body", ["{", "[" * 100_000, '"\\ud83d"'], ids=["cut", "deep", "text"])
@pytest.mark.parametrize("version", ["2025-06-18", "2026-07-28"])
async def test_a_body_that_is_no_message(api, body, version):
    headers = {"Content-Type": "application/json", "MCP-Protocol-Version": version}
    response = await api.post("/mcp", content=body, headers=headers)
    assert response.status_code == 400
    assert response.json()["error"]["message"]


async def test_over_stdio_with_no_server_started(tmp_path):
    command = StdioServerParameters(
        command=GAM[0],
        args=[*GAM[1:], "mcp", "--owner", "me"],
        env=os.environ | {"GAM_DATA_DIR": str(tmp_path)},
        cwd=tmp_path,
    )
    async with Client(command) as client:
        await check_pinned_session(client)
        assert Cluster(tmp_path).is_running()
    assert not Cluster(tmp_path).is_running()


async def test_stdio_shares_a_database_keeps_stdout_clean_and_stops_on_a_signal(
    server, api, owner, tmp_path
):
    await memorize(api, owner, "I moved to Porto.", wait=False)
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "gam_research", "arguments": {"query": "Porto"}},
        },
    ]
    settings = {"GAM_DATABASE_URL": server.database_url, "GAM_LOG_LEVEL": "debug"}
    replies = talk(messages, tmp_path, settings | {"GAM_OWNER": owner})
    assert [reply["id"] for reply in replies] == [1, 2]
    assert "I moved to Porto." in replies[1]["result"]["content"][0]["text"]


def talk(messages, folder, environment):
    """Every line of output, from a process that is ended while its input is still open."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*GAM, "mcp"], env=os.environ | environment, cwd=folder, **pipes) as mcp:
        lines = []
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=mcp.stdin, flush=True)
            if "id" in message:
                lines.append(mcp.stdout.readline())
        mcp.terminate()
        assert mcp.wait(60) == 0
        return [json.loads(line) for line in [*lines, *mcp.stdout]]


def test_an_empty_owner_is_refused_and_not_taken_for_none(tmp_path):
    done = gam("mcp", "--owner", "", GAM_DATA_DIR=str(tmp_path))
    assert (done.returncode, done.stdout) == (2, "")
    assert "1 to 255 characters" in done.stderr
