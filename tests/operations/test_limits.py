"""Past a limit comes a refusal that names it."""

import asyncio
import json
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.middleware import bodies, traffic
from app.domain import limits
from app.domain.errors import TooLargeError
from tests.calls import eventually, memorize, pages, post
from tests.operations.support import bearer, send_import
from tests.servers import Server, settings_for

JSON = {"Content-Type": "application/json"}
MAX_BODY = 2**20
TURN = {"owner_id": "limited", "user_message": "hello"}
QUESTION = {"owner_id": "limited", "query": "hello"}


@pytest.fixture(scope="module")
def small(postgres):
    small_limits = {
        "max_body_bytes": MAX_BODY,
        "max_import_bytes": 3 * MAX_BODY,
        "max_in_flight": 4,
    }
    with Server(settings_for(postgres.new_database(), limits=small_limits)) as running:
        yield running


async def begin(server, declared, sent=b"", path="/memorize"):
    """A request whose body is never finished."""
    address = urlsplit(server.url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    writer.write(f"{head}Content-Length: {declared}\r\n\r\n".encode() + sent)
    await writer.drain()
    return reader, writer


async def answered(status, send):
    async def attempt():
        response = await send()
        return response if response.status_code == status else None

    return await eventually(attempt)


async def chunked(size):
    for _ in range(size // 2**16 + 1):
        yield b" " * 2**16


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("path", "limit", "body"),
    [
        ("/memorize", limits.MAX_ID_CHARS, lambda n: TURN | {"owner_id": "x" * n}),
        ("/memorize", limits.MAX_MESSAGE_CHARS, lambda n: TURN | {"user_message": "x" * n}),
        ("/memorize", limits.MAX_TAGS, lambda n: TURN | {"tags": list(map(str, range(n)))}),
        (
            "/memorize",
            limits.MAX_TOOL_CALLS,
            lambda n: TURN | {"tool_calls": [{"tool_name": "t"}] * n},
        ),
        ("/memorize", limits.MAX_JSON_DEPTH, lambda n: TURN | {"metadata": nested(n)}),
        ("/memorize", limits.MAX_JSON_VALUES, lambda n: TURN | {"metadata": {"a": [0] * n}}),
        ("/memorize/batch", limits.MAX_BATCH_TURNS, lambda n: {"turns": [TURN] * n}),
        ("/research", limits.MAX_QUERY_CHARS, lambda n: QUESTION | {"query": "x" * n}),
        ("/research", limits.MAX_CONTEXT_TOKENS, lambda n: QUESTION | {"max_tokens": n}),
        (
            "/forget",
            limits.MAX_PAGE_IDS,
            lambda n: {"owner_id": "limited", "page_ids": ["0" * 32] * n},
        ),
    ],
)
async def test_a_fixed_limit_is_named(api, path, limit, body):
    response = await post(api, path, body(limit + 1))

    assert response.status_code in (413, 422)
    assert f" {limit} " in f"{response.json()['detail']} "
    assert not await pages(api, "limited")


async def test_commas_and_brackets_in_text_are_not_values(api, owner):
    text = '\\"[{,' * limits.MAX_JSON_VALUES
    await memorize(api, owner, "a dump", metadata={"text": text}, wait=False)


def count_values(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return 1 + sum(map(count_values, inner))


awkward = st.text('\\",[{a杭', max_size=6)
documents = st.recursive(
    awkward | st.integers(),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(awkward, inner, min_size=1),
)


@given(document=documents, slice_bytes=st.integers(1, 20))
def test_values_are_counted_exactly_wherever_a_slice_ends(document, slice_bytes):
    text, inside = json.dumps([document], ensure_ascii=False).encode(), count_values(document)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "_SLICE_BYTES", slice_bytes)
        bodies.check_values(text, inside)
        with pytest.raises(TooLargeError):
            bodies.check_values(text, inside - 1)


@pytest.mark.parametrize("path", ["/memorize", "/tools/execute", "/mcp"])
async def test_a_big_body_is_refused_chunked_or_before_it_is_sent(small, path):
    response = await small.api.post(path, content=chunked(MAX_BODY), headers=JSON)
    assert response.status_code == 413
    assert f"{MAX_BODY} bytes (GAM_LIMITS__MAX_BODY_BYTES)" in response.json()["detail"]

    reader, writer = await begin(small, MAX_BODY + 1, path=path)
    assert b" 413 " in await reader.readline()
    writer.close()


async def test_an_import_is_limited_in_all_and_by_line(small):
    too_big = await send_import(small.api, chunked(3 * MAX_BODY))
    assert too_big.status_code == 413
    assert "GAM_LIMITS__MAX_IMPORT_BYTES" in too_big.json()["detail"]

    too_long = await send_import(small.api, chunked(2 * MAX_BODY))
    assert too_long.status_code == 413
    assert too_long.json()["detail"].startswith(f"line 1: is past the limit of {2 * MAX_BODY}")


async def test_requests_in_flight_are_limited_but_not_health_checks(small):
    stalled = []

    async def after_one_more():
        # An earlier test's request may hold a place a moment longer, so that one is turned away.
        stalled.append(await begin(small, 100))
        return await small.api.get("/owners")

    refused = await answered(429, after_one_more)
    assert "GAM_LIMITS__MAX_IN_FLIGHT" in refused.json()["detail"]
    assert refused.headers["Retry-After"] == "1"
    assert (await small.api.get("/health")).status_code == 200
    for _, writer in stalled:
        writer.close()
    await answered(200, lambda: small.api.get("/owners"))


@pytest.mark.parametrize("path", ["/memorize", "/import"])
async def test_a_body_that_stops_coming_is_given_up(small, monkeypatch, path):
    monkeypatch.setattr(limits, "MAX_BODY_PAUSE_SECONDS", 0.05)
    reader, writer = await begin(small, 100, b"{", path)
    assert (await reader.read()).startswith(b"HTTP/1.1 408 ")
    writer.close()


async def test_each_key_has_its_own_rate(start, monkeypatch):
    api = start(api_keys=["one", "two"], limits={"requests_per_minute": 3}).api
    now = 1000.0
    monkeypatch.setattr(traffic, "monotonic", lambda: now)

    async def statuses(key, count, path="/owners"):
        return [(await api.get(path, headers=bearer(key))).status_code for _ in range(count)]

    assert await statuses("one", 4) == [200, 200, 200, 429]
    assert await statuses("two", 1) == [200]
    assert await statuses("one", 1, "/health") == [200]
    refused = await api.get("/owners", headers=bearer("one"))
    assert "3 requests a minute (GAM_LIMITS__REQUESTS_PER_MINUTE)" in refused.json()["detail"]
    assert refused.headers["Retry-After"] == "20"
    now += 20
    assert await statuses("one", 2) == [200, 429]
    now += 3600
    assert await statuses("one", 4) == [200, 200, 200, 429]
