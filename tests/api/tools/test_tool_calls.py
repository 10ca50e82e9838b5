import json

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.calls import memorize, ok, pages, post, research

JSON = {"Content-Type": "application/json"}


async def execute(api, name, arguments):
    return await post(api, "/tools/execute", {"name": name, "arguments": arguments})


async def by_path(api, name, arguments):
    return await post(api, f"/v1/tools/{name.removeprefix('gam_')}", arguments)


@pytest.fixture(params=[execute, by_path])
def call(request, api):
    return lambda name, arguments: request.param(api, name, arguments)


@pytest.mark.parametrize("encode", [dict, json.dumps])
async def test_store_find_and_forget(call, api, owner, encode):
    async def done(name, **arguments):
        response = await call(name, encode({"owner_id": owner, **arguments}))
        assert response.status_code == 200, response.text
        return response.json()

    stored = await done("gam_memorize", user_message="I moved to Porto.", assistant_message=None)
    found = await done("gam_research", query="Who moved to Porto?", max_tokens="500")
    native = await research(api, owner, "Who moved to Porto?", max_tokens=500)
    page_id = stored["metadata"]["page_id"]
    assert page_id in stored["content"]
    assert found["content"] == native["formatted_context"]
    assert found["metadata"]["page_ids"] == [page_id]
    assert found["metadata"]["pages_found"] == 1
    assert found["metadata"]["tokens"] == native["total_tokens"]
    assert {"iterations", "duration_ms"} < set(found["metadata"])

    forgotten = await done("gam_forget", all=None, before=None, page_ids=[page_id])
    assert forgotten["metadata"] == {"deleted": 1}
    assert (await done("gam_research", query="Porto"))["content"] == "No relevant memories found."


async def test_each_route_has_its_own_shapes(api, owner):
    good, bad = {"owner_id": owner, "all": "true"}, {"owner_id": owner}
    output = {"content": "Deleted 0 memories.", "metadata": {"deleted": 0}}
    result = (await execute(api, "gam_forget", good)).json()
    assert result == {"success": True, "error": None, **output}
    assert (await by_path(api, "gam_forget", good)).json() == {"role": "tool", **output}
    [(field, error)] = (await by_path(api, "gam_forget", bad)).json().items()
    assert field == "error"
    result = (await execute(api, "gam_forget", bad)).json()
    assert result == {"success": False, "error": error, "content": "", "metadata": {}}


async def test_arguments_as_models_write_them(api):
    arguments = '{"ownerId": 7001, "userMessage": "one\ntwo \\ud83d", "assistant_message": ""}'
    await ok(api, "/tools/execute", {"name": "gam_memorize", "arguments": arguments})
    [page] = await pages(api, "7001")
    assert page["user_message"] == "one\ntwo \ufffd"


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("gam_research", '{"query": "cat', "not valid JSON at character 10"),
        ("gam_research", "[1]", "must be a JSON object"),
        ("gam_research", "[" * 100_000, "nested past the limit"),
        ("gam_research", '{"max_tokens": ' + "9" * 5_000 + "}", "too long"),
        ("gam_research", None, "query: required"),
        ("gam_research", "", "query (string), max_tokens (integer, optional)"),
        ("gam_research", {"query": "cat"}, "owner_id: required"),
        ("gam_research", {"query": "cat", "befor": "2020"}, "befor: unknown field"),
        ("gam_research", {"query": "cat", "max_tokens": "many"}, "max_tokens: "),
        ("gam_memorize", {"owner_id": "ann"}, "both empty"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_bad_call_is_told_how_to_do_better(call, name, arguments, told):
    response = await call(name, arguments)
    assert response.status_code == 400
    assert told in response.json()["error"]


@pytest.mark.parametrize(
    "untidy",
    [
        {"max_tokens": "", "include_ids": "", "after": "", "speaker": "", "tags": ""},
        {"maxTokens": "null", "before": "None", "tags": "null", "owner_ids": [], "metadata": "{}"},
        {"tags": '["pets", "home"]', "tags_match": "all_strict"},
        {"tags": "['pets']", "tags_match": "any_strict", "metadata": '{"room": 1}'},
        {"tags": "[draft]", "tags_match": "any_strict"},
        {"toolCallId": "call_1", "sessionId": "7", "\ud83d": None},
    ],
)
async def test_an_untidy_search_finds_what_a_clean_one_does(call, api, owner, untidy):
    tags = ["pets", "home", "[draft]"]
    page_id = await memorize(api, owner, "I have a cat.", tags=tags, metadata={"room": 1})
    response = await call("gam_research", {"owner_id": owner, "query": "cat", **untidy})
    assert response.json()["metadata"]["page_ids"] == [page_id], response.text


async def test_a_note_is_stored_and_what_is_not_is_named(call, api, owner):
    note = {"text": '["null"]', "title": "None", "user_message": "", "assistant_message": ""}
    answer = (await call("gam_memorize", {"owner_id": owner, **note, "mood": "calm"})).json()
    assert answer["content"].endswith("not stored: mood.")
    assert answer["metadata"]["ignored"] == ["mood"]
    [page] = await pages(api, owner)
    assert (page["kind"], page["text"], page["title"]) == ("note", '["null"]', "None")


@pytest.mark.parametrize("form", ['["%s"]', "['%s']", "%s"])
async def test_page_ids_may_come_as_a_string(call, api, owner, form):
    kept, wrong = [await memorize(api, owner, text, wait=False) for text in ("Right.", "Wrong.")]
    await call("gam_forget", {"owner_id": owner, "page_ids": form % wrong})
    assert [page["page_id"] for page in await pages(api, owner)] == [kept]


async def test_a_dry_run_shows_what_a_phrase_would_delete(call, api, owner):
    kept, pin = [await memorize(api, owner, text) for text in ("I have a cat.", "My PIN\nis 4711.")]
    phrase = {"owner_id": owner, "containing": "4711"}
    shown = (await call("gam_forget", phrase | {"dry_run": "true"})).json()
    assert shown["metadata"] == {"deleted": 0, "matched": 1, "page_ids": [pin]}
    assert pin in shown["content"] and "My PIN is 4711." in shown["content"]
    assert (await call("gam_forget", phrase)).json()["content"] == "Deleted 1 memory."
    assert [page["page_id"] for page in await pages(api, owner)] == [kept]


async def test_an_unknown_tool_lists_the_known(call):
    response = await call("gam_recall", {})
    assert response.status_code == 400
    assert "gam_memorize, gam_research, gam_forget" in response.json()["error"]


@pytest.mark.parametrize("path", ["/tools/execute", "/v1/tools/research"])
@pytest.mark.parametrize("body", [b"", b"where do I live?", b"\xff\xfe\xfd", b"[]", b"{}"])
async def test_a_body_that_is_no_call_gets_the_same_400(api, path, body):
    response = await api.post(path, content=body, headers=JSON)
    assert response.status_code == 400
    assert response.json()["error"]


async def test_an_unclear_forget_deletes_nothing(call, api, owner):
    await memorize(api, owner, "I have a cat.", wait=False, timestamp="1960-01-01")
    for unclear in [
        {},
        {"all": False},
        {"all": "false"},
        {"all": 1},
        {"all": "y"},
        {"all": None, "before": None, "page_ids": None},
        {"all": True, "before": "1950-01-01"},
        {"all": True, "befor": "1950-01-01"},
        {"all": True, "page_ids": []},
        {"page_ids": ["the cat"]},
        {"before": ""},
        {"before": True},
        {"before": "last week"},
        {"before": 1950},
        {"before": 19500101},
        {"all": True, "toolCallId": "call_1"},
        {"all": True, "before": ""},
        {"all": True, "before": "null"},
        {"all": True, "page_ids": "[]"},
        {"all": True, "dry_run": ""},
        {"all": True, "dryrun": True},
        {"before": "2020-01-01", "containing": ""},
        {"before": "2020-01-01", "containing": " "},
        {"before": "2020-01-01", "phrase": "dog"},
        {"before": "2020-01-01", "tags": "[]"},
        {"before": "2020-01-01", "tags": ""},
        {"before": "2020-01-01", "metadata": "{}"},
        {"before": "2020-01-01", "page_ids": "null"},
        {"before": "2020-01-01", "page_ids": "["},
    ]:
        response = await call("gam_forget", {"owner_id": owner, **unclear})
        assert response.status_code == 400, unclear
    cut_short = f'{{"owner_id": "{owner}", "all": true'
    assert (await call("gam_forget", cut_short)).status_code == 400
    assert len(await pages(api, owner)) == 1


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def test_any_arguments_get_a_result_or_a_correction(server, owner):
    headers = JSON | {"X-GAM-Owner": owner}
    with httpx.Client(base_url=server.url, headers=headers, timeout=60) as client:

        @settings(max_examples=100)
        @given(data=st.data(), tool=st.sampled_from(client.get("/tools").json()))
        def check(data, tool):
            fields = st.sampled_from(list(tool["function"]["parameters"]["properties"]))
            arguments = data.draw(st.dictionaries(fields, _VALUES))
            body = {"name": tool["function"]["name"], "arguments": json.dumps(arguments)}
            response = client.post("/tools/execute", json=body)
            assert response.status_code == (200 if response.json()["success"] else 400)

        check()
