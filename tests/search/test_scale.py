import asyncio

import numpy as np
import pytest

from app.config import Settings
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from app.search.scale import DEFAULT_SCALE, measure_scale
from tests.calls import found, memorize_all, research

TURNS = [
    "I keep two hives of bees behind the shed.",
    "Our flight to Oslo leaves on Tuesday morning.",
    "I switched the team's laptops from Windows to Linux.",
]


async def scale_of(model):
    encoder = await asyncio.to_thread(LocalEncoder, model, Settings(_env_file=None).cache_dir)
    return await measure_scale(encoder)


async def test_the_default_scale_is_what_the_probes_give():
    assert np.array(await scale_of(DEFAULT_MODEL)) == pytest.approx(
        np.array(DEFAULT_SCALE), abs=0.01
    )


async def test_token_vectors_that_tell_nothing_are_not_used():
    scale = await scale_of("ibm-granite/granite-embedding-107m-multilingual")

    assert np.isnan(scale.of_tokens(np.array([0.7]))).all()


async def test_an_encoder_whose_cosines_are_all_high_still_trims_what_is_off_topic(start, owner):
    api = start(embedding={"model": "intfloat/e5-small-v2"}).api
    bees, *_ = await memorize_all(api, owner, TURNS)

    best, *_ = (await research(api, owner, "Am I a beekeeper?"))["pages"]

    assert best["page_id"] == bees
    assert best["relevance_score"] > 0.7
    assert await found(api, owner, "Who painted the Sistine Chapel?") == []
