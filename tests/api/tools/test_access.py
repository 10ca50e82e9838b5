"""The pinned owner, keys, limits and CORS, as an agent or a web page meets them."""

import pytest

from tests.api.tools.support import MAX_BODY_BYTES, ORIGIN, READER
from tests.calls import memorize, pages


def requests(named):
    """A request to each kind of route, with `named` where its owner goes."""
    turn = {"user_message": "I moved to Porto.", **named}
    question, everything = {"query": "Porto", **named}, {"all": True, **named}
    return [
        ("POST", "/memorize", {"json": turn}),
        ("POST", "/memorize/batch", {"json": {"turns": [turn]}}),
        ("POST", "/v1/tools/memorize", {"json": turn}),
        ("POST", "/research", {"json": question}),
        ("POST", "/v1/tools/research", {"json": question}),
        ("POST", "/tools/execute", {"json": {"name": "gam_research", "arguments": question}}),
        ("GET", "/pages", {"params": named}),
        ("POST", "/cleanup", {"json": {"before": "2999-01-01", **named}}),
        ("POST", "/forget", {"json": everything}),
        ("POST", "/v1/tools/forget", {"json": everything}),
        ("POST", "/tools/execute", {"json": {"name": "gam_forget", "arguments": everything}}),
    ]


async def test_a_pin_stands_in_for_the_owner_and_shuts_out_others(api, owner):
    other, pin = f"other-{owner}", {"X-GAM-Owner": owner}
    secret = await memorize(api, other, "My secret is in Porto.", wait=False)
    for named, status in [({}, 200), ({"owner_id": owner}, 200), ({"owner_id": other}, 403)]:
        for method, path, options in requests(named):
            response = await api.request(method, path, headers=pin, **options)
            assert response.status_code == status, (path, response.text)
            assert "secret" not in response.text
    assert (await api.get(f"/pages/{secret}", headers=pin)).status_code == 404
    assert other not in (await api.get("/owners", headers=pin)).text
    assert [page["page_id"] for page in await pages(api, other)] == [secret]


async def test_an_empty_pin_is_refused_and_not_taken_for_none(api, owner):
    body = {"owner_id": owner, "query": "Porto"}
    response = await api.post("/v1/tools/research", json=body, headers={"X-GAM-Owner": ""})
    assert response.status_code == 422


@pytest.mark.parametrize("path", ["/tools/execute", "/v1/tools/forget", "/mcp"])
async def test_refusals_keep_their_statuses(keyed, path):
    async def chunks():
        yield b" " * (MAX_BODY_BYTES + 1)

    for status, headers, content in [
        (401, {"Authorization": "Bearer wrong"}, "{}"),
        (403, {"Host": "other.example"}, "{}"),
        (413, {}, " " * (MAX_BODY_BYTES + 1)),
        (413, {}, chunks()),
    ]:
        headers |= {"Content-Type": "application/json"}
        response = await keyed.post(path, content=content, headers=headers)
        assert (response.status_code, response.json()["status"]) == (status, status)


async def test_a_key_that_only_reads_cannot_write_through_a_tool(keyed, owner):
    headers = {"Authorization": f"Bearer {READER}", "X-GAM-Owner": owner}
    for name, arguments in [("memorize", {"user_message": "Hi"}), ("forget", {"all": True})]:
        response = await keyed.post(f"/v1/tools/{name}", json=arguments, headers=headers)
        assert response.status_code == 403


async def preflight(client, origin):
    headers = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type,x-gam-owner",
    }
    client.headers.pop("Authorization", None)
    return (await client.options("/v1/tools/research", headers=headers)).headers


async def test_cors_is_off_by_default(api):
    assert "access-control-allow-origin" not in await preflight(api, ORIGIN)
    response = await api.get("/tools", headers={"Origin": ORIGIN})
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers


async def test_cors_lets_in_the_listed_origins_only(keyed):
    allowed = await preflight(keyed, ORIGIN)
    assert allowed["access-control-allow-origin"] == ORIGIN
    assert "x-gam-owner" in allowed["access-control-allow-headers"]
    assert "access-control-allow-origin" not in await preflight(keyed, "https://other.example")
    # A page can read why it was refused.
    refused = await keyed.get("/tools", headers={"Origin": ORIGIN})
    assert (refused.status_code, refused.headers["access-control-allow-origin"]) == (401, ORIGIN)
