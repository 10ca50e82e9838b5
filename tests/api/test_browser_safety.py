"""With no key, a web page in the user's browser must not reach any memory."""

import json

import pytest

from tests.calls import memorize, pages, post


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "https://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
async def test_another_site_can_neither_read_nor_delete(api, owner, headers):
    await memorize(api, owner, "private", wait=False)

    read = await api.get("/pages", params={"owner_id": owner}, headers=headers)
    deleted = await post(api, "/forget", {"owner_id": owner, "all": True}, headers=headers)
    assert (read.status_code, deleted.status_code) == (403, 403)
    assert next(iter(headers)) in read.json()["detail"]
    assert len(await pages(api, owner)) == 1


@pytest.mark.parametrize("kind", [None, "text/plain", "application/x-www-form-urlencoded"])
async def test_a_body_that_a_form_could_send_is_refused(api, owner, kind):
    body = json.dumps({"owner_id": owner, "user_message": "planted"})
    headers = {"Content-Type": kind} if kind else {}

    assert (await api.post("/memorize", content=body, headers=headers)).status_code == 415
    assert await pages(api, owner) == []


async def test_its_own_page_is_let_in(api, server):
    assert (await api.get("/owners", headers={"Origin": server.url})).status_code == 200
    assert (await api.get("/owners", headers={"Host": "localhost:5000"})).status_code == 200


async def test_keys_guard_the_data_but_not_the_health_check(start):
    api = start(api_keys="first, second").api

    async def status(key):
        return (await api.get("/owners", headers={"Authorization": key})).status_code

    assert [await status(key) for key in ("", "Bearer firs", "Basic first")] == [401] * 3
    assert [await status(key) for key in ("Bearer first", "bearer second")] == [200] * 2
    assert (await api.get("/health")).json()["status"] == "healthy"
