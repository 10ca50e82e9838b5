"""Slow and big bodies keep no other request out for long."""

import asyncio

import pytest
from starlette.exceptions import HTTPException

from app.api.middleware import bodies
from app.domain.errors import BusyError
from tests.calls import eventually, post
from tests.operations.test_limits import MAX_BODY, QUESTION, begin


def whole(size):
    async def receive():
        return {"type": "http.request", "body": b" " * size}

    return receive


async def test_uploads_that_are_still_arriving_keep_no_big_body_out(start, monkeypatch):
    arrived, chunks = [], bodies.chunks

    async def counting(receive):
        async for chunk in chunks(receive):
            yield chunk
            arrived.append(len(chunk))

    async def all_but_their_ends_have_come():
        return sum(arrived) == 3 * (MAX_BODY - 1)

    monkeypatch.setattr(bodies, "chunks", counting)
    server = start(limits={"max_body_bytes": MAX_BODY})
    stalled = [await begin(server, MAX_BODY, b" " * (MAX_BODY - 1)) for _ in range(3)]
    await eventually(all_but_their_ends_have_come)

    big = QUESTION | {"query": "hello" + " " * bodies.SMALL_BODY_BYTES}
    assert (await post(server.api, "/research", big)).status_code == 200
    for _, writer in stalled:
        writer.close()


@pytest.mark.parametrize("declared", [0, MAX_BODY])
async def test_big_bodies_share_a_bounded_memory_and_small_ones_pass(declared):
    shared = bodies.Bodies(MAX_BODY)
    async with shared.read(whole(MAX_BODY), declared), shared.read(whole(MAX_BODY), declared):
        with pytest.raises(BusyError, match=f"limit of {2 * MAX_BODY} bytes"):
            async with shared.read(whole(MAX_BODY), declared):
                pass
        async with shared.read(whole(100), 100) as small:
            assert len(small) == 100
    async with shared.read(whole(MAX_BODY), declared) as big:
        assert len(big) == MAX_BODY


async def seconds_until_cut_off(monkeypatch, sizes):
    """Sends a chunk of each size, ten seconds apart on a clock of its own."""
    now, unsent = 0, list(sizes)

    async def receive():
        nonlocal now
        await asyncio.sleep(0)
        now += 10
        return {"type": "http.request", "body": b" " * unsent.pop(0), "more_body": bool(unsent)}

    monkeypatch.setattr(bodies, "monotonic", lambda: now)
    try:
        async for _ in bodies.chunks(receive):
            pass
    except HTTPException as error:
        assert error.status_code == 408
        return now
    return None


async def test_a_trickle_is_cut_off_however_fast_it_began(monkeypatch):
    assert await seconds_until_cut_off(monkeypatch, [2**25] + [1] * 100) <= 80


async def test_a_slow_but_steady_upload_may_take_long(monkeypatch):
    steady = [10 * bodies.MIN_BYTES_A_SECOND] * 100
    assert await seconds_until_cut_off(monkeypatch, steady) is None
