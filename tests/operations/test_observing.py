"""Metrics, logs and failed enrichments."""

import asyncio
import io
import json
import logging

import pytest

from app.domain.errors import UnavailableError
from app.telemetry.logs import JsonLines, TextLines
from tests.calls import (
    eventually,
    found,
    memorize,
    memorize_all,
    ok,
    post,
    research,
    until_read,
)
from tests.operations.support import bearer, total, write_abstract
from tests.processes import gam

SECRET = "my-pin-is-4711"


@pytest.fixture
def logged(caplog):
    """Gives the lines so far, as JSON and as text."""
    streams = {JsonLines: io.StringIO(), TextLines: io.StringIO()}
    handlers = [logging.StreamHandler(stream) for stream in streams.values()]
    caplog.set_level(logging.DEBUG, "app")
    for handler, formatter in zip(handlers, streams, strict=True):
        handler.setFormatter(formatter())
        logging.root.addHandler(handler)
    yield lambda: (
        [json.loads(line) for line in streams[JsonLines].getvalue().splitlines()],
        streams[TextLines].getvalue(),
    )
    for handler in handlers:
        logging.root.removeHandler(handler)


async def lines_of(logged, request_id):
    async def finished():
        lines = [line for line in logged()[0] if line.get("request_id") == request_id]
        return any(line["message"] == "request" for line in lines) and lines

    return await eventually(finished)


async def test_metrics_count_what_happened_and_name_no_owner(admin, owner):
    before = (await admin.get("/metrics")).text
    page_id = await memorize(admin, owner, "I keep bees.")
    await memorize(admin, owner, "Long ago.", timestamp="2001-01-01")
    await research(admin, owner, "bees", budget="mid")
    await admin.get(f"/pages/{page_id}", params={"owner_id": owner})
    await admin.put(f"/v1/default/banks/{owner}", json={})
    await admin.get(f"/{owner}")
    await ok(admin, "/cleanup", {"owner_id": owner, "before": "2002-01-01"})
    await ok(admin, "/forget", {"owner_id": owner, "all": True})
    after = (await admin.get("/metrics")).text

    def grown(name, **labels):
        return total(after, name, **labels) - total(before, name, **labels)

    requests = "gam_request_duration_seconds_count"
    assert grown(requests, route="/memorize", method="POST", status="200") == 2
    assert grown(requests, route="/pages/{page_id}") == 1
    assert grown(requests, route="/v1/default/banks/{bank_id}") == 1
    assert grown(requests, route="unrouted", status="404") == 1
    assert grown("gam_research_step_duration_seconds_count", step="context") == 1
    assert grown("gam_llm_tokens_total", agent="memory", type="prompt") > 0
    assert grown("gam_pages_deleted_total", cause="forget") == 1
    assert grown("gam_pages_deleted_total", cause="cleanup") == 1
    assert owner not in after
    assert page_id not in after


async def test_metrics_need_a_key_for_every_owner(admin):
    for key, status in {"wrong": 401, "anns": 403, "reader": 200}.items():
        assert (await admin.get("/metrics", headers=bearer(key))).status_code == status


async def test_metrics_show_the_queue_and_outlive_the_database(start, owner, monkeypatch):
    api = start(enrichment={"enabled": False}).api
    await memorize_all(api, owner, ["one", "two", "three"], wait=False)

    text = (await api.get("/metrics")).text
    assert total(text, "gam_queue_jobs", kind="vectors", state="waiting") == 3
    assert 0 < total(text, "gam_queue_oldest_seconds", kind="vectors") < 600
    assert total(text, "gam_database_up") == 1

    async def away(_):
        raise UnavailableError

    monkeypatch.setattr("app.repository.jobs.backlog.measure", away)
    assert "gam_database_up 0.0" in (await api.get("/metrics")).text


async def test_a_request_is_logged_by_its_id_and_template_alone(admin, owner, logged):
    response = await admin.put(
        f"/v1/default/banks/{owner}?note={SECRET}",
        json={"mission": SECRET},
        headers={"X-Request-ID": "trace-17"},
    )

    assert response.headers["X-Request-ID"] == "trace-17"
    [line] = await lines_of(logged, "trace-17")
    assert (line["method"], line["route"]) == ("PUT", "/v1/default/banks/{bank_id}")
    assert line["status"] == response.status_code
    assert "request_id=trace-17" in logged()[1]
    assert not [word for word in (SECRET, owner, "admin") if word in str(logged())]


@pytest.mark.parametrize("given", [None, "two words status=200", "x" * 200])
async def test_even_a_refusal_gets_an_id_that_is_fit_for_a_log(admin, given):
    headers = bearer("wrong") | ({"X-Request-ID": given} if given else {})
    ids = {(await admin.get("/owners", headers=headers)).headers["X-Request-ID"] for _ in "12"}
    assert len(ids) == 2
    assert all(one.isalnum() and len(one) == 16 for one in ids)


async def test_a_crash_is_a_500_whose_log_has_the_stack_and_no_text(api, logged, monkeypatch):
    async def crash(_, turns, **__):
        text = repr(turns)
        assert SECRET in text
        try:
            raise ExceptionGroup(text, [KeyError(text)])
        except Exception as error:
            raise ValueError(text) from error

    monkeypatch.setattr("app.api.routes.memory.memorize", crash)
    response = await post(api, "/memorize", {"owner_id": "ann", "user_message": SECRET})

    assert response.status_code == 500
    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.headers["X-Request-ID"] in response.json()["detail"]
    failure, request = await lines_of(logged, response.headers["X-Request-ID"])
    assert (failure["error"], request["status"]) == ("ValueError", 500)
    assert "in crash" in failure["stack"]
    assert "KeyError" in failure["stack"]
    assert SECRET not in response.text + str(logged())


def test_a_library_cannot_put_text_in_the_log(logged):
    logging.getLogger("asyncio").error("Task exception was never retrieved: %r", KeyError(SECRET))
    assert "asyncio reported a problem at test_observing.py" in logged()[1]
    assert SECRET not in str(logged())


async def test_failed_enrichments_are_listed_and_retried(admin, keyed_server, llm, owner):
    async def listed(key="admin", **params):
        return (await admin.get("/failures", params=params, headers=bearer(key))).json()

    async def command(*arguments):
        environment = {"GAM_URL": keyed_server.url, "GAM_API_KEY": "admin"}
        return (await asyncio.to_thread(gam, "failures", *arguments, **environment)).stdout

    llm.chat = lambda request: "nonsense" if "cursed" in request.user else write_abstract(request)
    ids = await memorize_all(admin, owner, ["a cursed amulet", "a cursed ring"])
    anns = await memorize(admin, "ann", "a cursed hat", conversation_id="hats")

    async def all_failed():
        return len((await listed())["failures"]) == 3

    await eventually(all_failed)
    first = await listed(owner_id=owner, limit=1)
    second = await listed(owner_id=owner, limit=1, cursor=first["next_cursor"])
    assert [one["page_id"] for one in first["failures"] + second["failures"]] == ids
    assert second["next_cursor"] is None
    assert (first["failures"][0]["kind"], first["failures"][0]["attempts"]) == ("abstract", 1)
    assert "cursed" not in str(first)
    assert (await listed(cursor="junk"))["status"] == 422
    assert [one["page_id"] for one in (await listed("anns"))["failures"]] == [anns]
    assert (await listed("anns", owner_id=owner))["status"] == 403
    assert (await found(admin, owner, "amulet", budget="mid"))[0] == ids[0]
    assert anns in await command()
    text = (await admin.get("/metrics")).text
    assert total(text, "gam_queue_jobs", kind="abstract", state="failed") == 3
    assert total(text, "gam_job_failures_total", kind="abstract") >= 3

    llm.chat = write_abstract
    assert (await post(admin, "/failures/retry", {}, headers=bearer("reader"))).status_code == 403
    assert (await post(admin, "/failures/retry", {}, headers=bearer("anns"))).json()["retried"] == 1
    assert await command("--retry", "--owner", owner) == "Queued again: 2.\n"

    await until_read(admin, owner)
    assert (await listed())["failures"] == []
