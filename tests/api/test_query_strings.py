"""What a URL says is heeded or refused, and never ignored."""

import pytest

from tests.calls import memorize, pages, post

OLD = {"timestamp": "2001-01-01"}


@pytest.mark.parametrize("name", ["owner_id", "ownerId"])
async def test_an_owner_in_the_url_limits_a_cleanup(api, owner, name):
    for who in (owner, f"{owner}-other"):
        await memorize(api, who, "old news", **OLD)
    response = await post(api, "/cleanup", {"before": "2001-01-02"}, params={name: owner})
    assert response.json()["deleted"] == 1
    assert len(await pages(api, f"{owner}-other")) == 1


@pytest.mark.parametrize(
    ("params", "status", "cause"),
    [
        ({"conversation_id": "c"}, 422, "conversation_id: unknown in the query string"),
        ({"owner_id": ""}, 422, "owner_id: "),
        ({"owner_id": "another"}, 403, "differs from the query string's"),
    ],
)
async def test_anything_else_in_the_url_deletes_nothing(api, owner, params, status, cause):
    await memorize(api, owner, "keep me")
    response = await post(api, "/forget", {"owner_id": owner, "all": True}, params=params)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert len(await pages(api, owner)) == 1


@pytest.mark.parametrize(("query", "status"), [("dry_run=true", 422), ("owner_id=another", 403)])
async def test_nor_does_a_delete_of_a_bank(api, owner, query, status):
    await memorize(api, owner, "keep me")
    assert (await api.delete(f"/v1/default/banks/{owner}?{query}")).status_code == status
    assert len(await pages(api, owner)) == 1


async def test_an_owner_in_the_url_cannot_undo_the_header(api, owner):
    options = {"params": {"owner_id": "another"}, "headers": {"X-GAM-Owner": owner}}
    assert (await post(api, "/research", {"query": "cat"}, **options)).status_code == 403


async def test_camel_case(api, owner):
    page = await memorize(api, owner, "one", conversation_id="a")
    await memorize(api, owner, "two", conversation_id="b")
    response = await api.get("/pages", params={"ownerId": owner, "conversationId": "a"})
    assert [one["page_id"] for one in response.json()["pages"]] == [page]
    twice = await api.get("/pages", params={"owner_id": owner, "ownerId": "another"})
    assert twice.json()["detail"].startswith("ownerId: unknown field, or given twice")


async def test_a_batch_names_the_turn_that_has_no_owner(api, owner):
    turns = [{"owner_id": owner, "user_message": "one"}, {"user_message": "two"}]
    response = await post(api, "/memorize/batch", {"turns": turns})
    assert response.json()["detail"].startswith("turns[1].owner_id: required")
