import asyncio

import numpy as np
import pytest

from app.domain.errors import ProviderError
from app.providers.embedding import CALLS_AT_SMALLER_SIZE
from tests.scripted_llm import Gate, Status, bag_of_words, in_turn


@pytest.mark.parametrize("size", [7, 1536, 3072])
async def test_rows_match_their_texts_across_batches(remote, embedder, provider, size):
    remote.dimensions = size
    texts = [f"note {number}" for number in range(70)]
    vectors = await embedder(provider).embed(texts)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [bag_of_words(text, size) for text in texts], atol=1e-6)
    assert len(remote.embeddings) == (5 if provider == "ollama" else 2)
    assert not any("dimensions" in request.body for request in remote.embeddings)


async def test_dimensions_are_sent_and_checked(remote, embedder, provider):
    model = embedder(provider, dimensions=2)
    assert model.name == f"{provider}/scripted@2"
    remote.embed = lambda request: [[3, 4]]
    assert await model.embed_query("cat") == pytest.approx([0.6, 0.8])
    assert remote.embeddings[0].body["dimensions"] == 2
    remote.embed = lambda request: [[1, 2, 3]]
    with pytest.raises(ProviderError, match="GAM_EMBEDDING__DIMENSIONS") as caught:
        await model.embed_query("cat")
    assert caught.value.refused


@pytest.mark.parametrize("second", [[], [[1]], [[0, 0]], [[1, np.nan]], [[1, 1e300]], [[1, None]]])
@pytest.mark.parametrize("provider", ["openai", "ollama"])
async def test_bad_vectors_are_refused(remote, embedder, provider, second):
    remote.embed = lambda request: [[1, 1], *second]
    with pytest.raises(ProviderError):
        await embedder(provider).embed(["a", "b"])


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("openai", Status(400, "This model's maximum context length is 8192 tokens")),
        ("openai", Status(500, "input (803 tokens) is too large to process")),
        ("openai", Status(422, "Eingabe ungültig")),
        ("ollama", Status(400, "the input length exceeds the context length")),
    ],
)
async def test_text_past_the_window_is_split_not_cut(remote, embedder, provider, refusal):
    accepted = []
    remote.embed = lambda request: (
        refusal if max(map(len, request.texts)) > 300 else accepted.extend(request.texts)
    )
    long = "cat " * 200 + "dog " * 200
    cat, both, dog = await embedder(provider).embed(["cat", long, "dog"])
    assert "".join(accepted) == f"cat{long}dog"
    assert [both @ cat, both @ dog] == pytest.approx([0.71, 0.71], abs=0.03)
    assert provider != "ollama" or remote.embeddings[0].body["truncate"] is False


def sizes(remote):
    return [len(request.texts) for request in remote.embeddings]


@pytest.mark.parametrize("code", [400, 403, 413, 422, 500])
async def test_a_cap_on_batches_is_found_in_any_words_and_remembered(
    remote, embedder, provider, code
):
    capped = Status(code, "model scripted: these dimensions are not supported")
    remote.embed = lambda request: capped if len(request.texts) > 10 else None
    model, texts = embedder(provider), [f"note {number}" for number in range(64)]
    vectors = await model.embed(texts)
    np.testing.assert_allclose(vectors, [bag_of_words(text, 256) for text in texts], atol=1e-6)
    assert sizes(remote) == ([16] if provider == "ollama" else [64, 32, 16]) + [8] * 8
    remote.requests.clear()
    await model.embed(texts)
    assert sizes(remote) == [8] * 8


async def test_one_long_text_does_not_shrink_later_batches(remote, embedder):
    remote.embed = lambda request: Status(400) if max(map(len, request.texts)) > 300 else None
    model = embedder()
    await model.embed(["cat"] * 20 + ["dog " * 200] + ["cat"] * 20)
    await model.embed(["cat"] * 64)
    assert sizes(remote)[-1] == 64


async def test_a_chance_rejection_does_not_shrink_batches_for_good(remote, embedder):
    remote.embed = in_turn(Status(500), None)
    model = embedder()
    await model.embed(["cat"] * 2)
    await model.embed(["cat"] * (CALLS_AT_SMALLER_SIZE + 100))
    assert sizes(remote)[:4] == [2, 1, 1, 1] and 64 in sizes(remote)


async def test_a_forbidden_text_is_not_sent_again_in_pieces(remote, embedder):
    remote.embed = lambda request: Status(403)
    with pytest.raises(ProviderError, match="moderation"):
        await embedder().embed(["word " * 100])
    assert sizes(remote) == [1]


async def test_a_server_that_finds_everything_too_long_ends_the_splitting(remote, embedder):
    remote.embed = lambda request: Status(413)
    with pytest.raises(ProviderError, match="too long"):
        await embedder().embed(["word " * 1000] * 8)
    # One path down the halvings, where trying every part would take thousands of calls.
    assert len(remote.embeddings) < 30


async def test_requests_stay_within_openai_limits_in_any_script(remote, embedder):
    text = "杭州" * 60_000
    assert (await embedder().embed([text])).shape == (1, 256)
    lengths = [[len(part.encode()) for part in request.texts] for request in remote.embeddings]
    assert max(map(max, lengths)) <= 8192 and max(map(sum, lengths)) <= 300_000
    assert sum(map(sum, lengths)) == len(text.encode())


async def test_blank_texts_and_no_texts(embedder):
    model = embedder()
    assert (await model.embed(["", " " * 20_000])).shape == (2, 256)
    assert (await model.embed([])).shape == (0, 256)


async def test_a_query_does_not_queue_behind_batches(remote, embedder):
    gate = Gate()
    remote.embed = lambda request: gate if request.texts == ["page"] else None
    model = embedder(max_concurrency=1)
    batches = asyncio.gather(model.embed(["page"]), model.embed(["page"]))
    await gate.reached()
    assert (await model.embed_query("cat")).shape == (256,)
    gate.release()
    await batches
