"""The extra's real programs. CREATE EXTENSION alone would not show a build for another CPU."""

import os

import pytest

from app.runtime.postgres import private_postgres
from app.runtime.postgres.programs import _from_extra
from tests.runtime.postgres.support import CACHE, ask


@pytest.mark.skipif(
    not (_from_extra() or os.environ.get("CI")), reason="run scripts/install --extra postgres"
)
def test_the_extra_builds_and_searches_a_vector_index(tmp_path, monkeypatch):
    monkeypatch.setattr("app.runtime.postgres.sharing.find_programs", lambda _: _from_extra())
    with private_postgres(tmp_path, CACHE) as url:
        ask(url, "CREATE TABLE points (n int, v halfvec(384))")
        ask(url, "CREATE INDEX ON points USING hnsw (v halfvec_cosine_ops)")
        point = "(array_fill(1, ARRAY[383]) || {})::halfvec(384)"
        ask(url, f"INSERT INTO points SELECT n, {point.format('n')} FROM generate_series(1, 50) n")
        ask(url, "ALTER ROLE gam SET enable_seqscan = off")
        assert ask(url, f"SELECT n FROM points ORDER BY v <=> {point.format(7)} LIMIT 1") == 7
