"""Both clients on a wire that fails."""

from enum import Enum
from uuid import UUID

import httpx
import pytest

import gam_client
from gam_client import GamClient, Turn
from gam_client._native import Filters, Selection
from tests.calls import pages
from tests.client.sockets import dead_address

URL = "http://gam.test"
HEALTHY = {"status": "healthy", "version": "1", "keyword_engine": "gam", "embedding": "local"}


class Wire:
    """Gives these answers in turn, and repeats the last."""

    def __init__(self, *answers):
        self.answers = answers
        self.requests = []

    def __call__(self, request):
        answer = self.answers[min(len(self.requests), len(self.answers) - 1)]
        self.requests.append(request)
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, dict):
            return httpx.Response(200, json=answer)
        return httpx.Response(answer.status_code, headers=answer.headers, content=answer.content)


async def test_a_write_whose_answer_is_lost_is_stored_once(connect, server, api, owner):
    sent = []

    def losing_every_other_answer(request):
        sent.append(answer := real.send(request))
        if len(sent) % 2:
            raise httpx.ReadError("lost")
        return httpx.Response(answer.status_code, content=answer.content)

    gam = connect(server.url, wire=losing_every_other_answer)
    with httpx.Client(timeout=60) as real:
        assert not (await gam.memorize(owner, "same")).created
        await gam.memorize_batch([Turn(owner, "same")] * 2)
        await gam.retain(owner, "same")
    assert (len(sent), len(await pages(api, owner))) == (6, 4)


@pytest.mark.parametrize(
    ("answer", "error", "tries", "tries_of_forget"),
    [
        (httpx.ConnectError("refused"), gam_client.UnreachableError, 3, 3),
        (httpx.ReadTimeout("slow"), gam_client.TimedOutError, 3, 1),
        (httpx.Response(502, text="<html>"), gam_client.ServerError, 3, 1),
        (httpx.Response(501), gam_client.ServerError, 1, 1),
        (httpx.Response(429), gam_client.BusyError, 3, 3),
        (httpx.Response(429, headers={"Retry-After": "60"}), gam_client.BusyError, 1, 1),
        (httpx.Response(401), gam_client.UnauthorizedError, 1, 1),
        (httpx.Response(403), gam_client.ForbiddenError, 1, 1),
        (httpx.Response(308), gam_client.StatusError, 1, 1),
        (httpx.Response(200, text="<html>"), gam_client.InvalidResponseError, 1, 1),
        ({"status": 3, "deleted": "all"}, gam_client.InvalidResponseError, 1, 1),
    ],
)
async def test_what_is_tried_again(connect, answer, error, tries, tries_of_forget):
    wire = Wire(answer)
    gam = connect(URL, wire=wire)
    with pytest.raises(error):
        await gam.health()
    assert len(wire.requests) == tries
    with pytest.raises(error):
        await gam.forget("ann", all=True)
    assert len(wire.requests) == tries + tries_of_forget


@pytest.mark.parametrize(("version", "tries"), [({}, 3), ({"version": 0}, 1)])
async def test_an_edit_of_one_version_is_not_tried_again(connect, version, tries):
    gam = connect(URL, wire=(wire := Wire(httpx.ReadError("lost"))))
    with pytest.raises(gam_client.UnreachableError):
        await gam.edit("ann", "page", title="New", **version)
    assert len(wire.requests) == tries


async def test_new_fields_are_passed_over(connect):
    document = {"document_id": "d", "page_count": 1, "updated_at": "2025-03-10", "novelty": 1}
    answer = {"documents": [document], "next_cursor": None, "novelty": 1}
    [found] = await connect(URL, wire=Wire(httpx.Response(503), answer)).documents("ann")
    assert (found.document_id, found.title) == ("d", None)


@pytest.mark.parametrize(
    ("events", "error"),
    [
        (": ping\n\n", gam_client.UnreachableError),
        ('event: error\r\ndata: {"status": 503, "detail": "away"}\r\n\r\n', gam_client.ServerError),
        ("event: result\ndata: {\n\n", gam_client.InvalidResponseError),
    ],
)
async def test_a_stream_without_a_result_is_an_error(connect, events, error):
    with pytest.raises(error):
        await connect(URL, wire=Wire(httpx.Response(200, text=events))).research_stream("a", "b")


@pytest.mark.parametrize(
    "bad", [None, "", True, 1.5, b"ann", ["ann"], "a" * 256], ids=lambda bad: repr(bad)[:8]
)
async def test_what_is_no_id_is_never_sent(connect, bad):
    gam = connect(URL, wire=(wire := Wire(HEALTHY)))
    calls = [
        *(getattr(gam, name)(bad) for name in ("forget", "pages", "export", "create_bank")),
        *(
            getattr(gam, name)(bad, "x")
            for name in "memorize research research_stream page retain recall operation".split()  # noqa: SIM905
        ),
        gam.memorize_batch([Turn("ann", "x"), Turn(bad, "x")]),
        gam.retain_batch(bad, []),
        gam.cleanup(owner_id=bad, max_age_days=1),
        gam.import_(b"", owner_id=bad),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"^(owner|bank)_id: "):
            await call
    assert wire.requests == []


@pytest.mark.parametrize("name", sorted({*Selection.__annotations__, *Filters.__annotations__}))
async def test_a_none_never_widens_a_delete(connect, name):
    gam = connect(URL, wire=(wire := Wire(HEALTHY)))
    for call in (gam.forget, gam.preview_forget):
        with pytest.raises(ValueError, match=f"^{name}: is None"):
            await call("ann", **{"before": "2100-01-01", name: None})
    assert wire.requests == []


async def test_a_none_never_makes_a_dry_run_real(connect):
    with pytest.raises(ValueError, match=r"^dry_run: is None"):
        await connect(URL, wire=Wire({"deleted": 1})).forget("ann", all=True, dry_run=None)


async def test_an_id_may_be_a_number_or_a_uuid(connect):
    gam = connect(URL, wire=(wire := Wire({"results": []})))
    for bank in (0, UUID(int=1), Enum("Team", {"RED": "red"}, type=str).RED):
        await gam.recall(bank, "x")
    assert [sent.url.path.split("/")[4] for sent in wire.requests] == ["0", str(UUID(int=1)), "red"]


async def test_a_silent_server_times_out(connect):
    with dead_address(hanging=True) as url, pytest.raises(gam_client.TimedOutError):
        await connect(url, timeout=0.05, retries=0).health()


async def test_the_address_and_key_come_from_the_environment(connect, monkeypatch):
    monkeypatch.setenv("GAM_URL", f"{URL}/memory/")
    monkeypatch.setenv("GAM_API_KEY", "secret\n")
    await connect(wire=(wire := Wire(HEALTHY))).health()
    assert wire.requests[0].url == f"{URL}/memory/health"
    assert wire.requests[0].headers["authorization"] == "Bearer secret"
    with pytest.raises(ValueError, match="http://"):
        connect("gam.test:5000")


def test_an_injected_client_keeps_its_settings_and_stays_open(monkeypatch):
    monkeypatch.setenv("GAM_API_KEY", "other")
    wire = Wire(HEALTHY)
    headers = {"Authorization": "Bearer own"}
    http = httpx.Client(
        base_url=URL, headers=headers, timeout=7, transport=httpx.MockTransport(wire)
    )
    with GamClient(http_client=http) as gam:
        gam.health()
    [request] = wire.requests
    assert (request.url, request.headers["authorization"]) == (f"{URL}/health", "Bearer own")
    assert request.extensions["timeout"]["read"] == 7
    assert not http.is_closed
