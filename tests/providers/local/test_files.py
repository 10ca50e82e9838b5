"""Downloads, by the real client from a Hub on loopback. It reads its address when imported."""

import os
import subprocess
import sys

import pytest

from tests.providers.local.toys import COMMIT, hub_serving, write_toy

LOAD = """
import logging, pathlib, sys
from app.providers.local import LocalEncoder, files
logging.basicConfig(stream=sys.stdout, format="%(message)s")
logging.getLogger("app").setLevel("INFO")
files.PROGRESS_SECONDS = 0
print("space:", LocalEncoder("some/toy", pathlib.Path(sys.argv[1])).space_name)
"""
CLS_POOLED = {"1_Pooling/config.json": {"pooling_mode": "cls"}}


@pytest.fixture
def load_from(tmp_path):
    def load(url, **env):
        command = [sys.executable, "-c", LOAD, tmp_path / "cache"]
        env = os.environ | {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "home"), **env}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return done.stdout + done.stderr

    return load


def test_a_graph_comes_with_its_data_and_only_once(load_from, word_pieces, tmp_path):
    toy = write_toy(tmp_path / "toy", word_pieces, {"onnx/model_fp16.onnx": 0}, apart=True)

    with hub_serving(toy) as (url, sent):
        first = load_from(url)
        asked = sent.copy()
        again = load_from(url)

    assert "downloading some/toy" in first
    assert "downloaded 1 of 1 MB" in first
    assert again == "space: local/some/toy\n"
    assert "onnx/model.onnx_data" in asked
    assert "onnx/model_fp16.onnx" not in asked
    assert sent == asked


def test_the_weights_come_last_so_a_download_that_was_cut_short_is_completed(
    load_from, word_pieces, tmp_path
):
    toy = write_toy(tmp_path / "toy", word_pieces, CLS_POOLED)

    with hub_serving(toy) as (url, sent):
        whole = load_from(url).splitlines()[-1]
        assert sent[-1] == "onnx/model.onnx"
        snapshot = tmp_path / "cache/models/models--some--toy/snapshots" / COMMIT
        for name in ("onnx/model.onnx", "1_Pooling/config.json"):
            (snapshot / name).unlink()
        assert "Check the name and the network" in load_from(url, HF_HUB_OFFLINE="1")
        completed = load_from(url).splitlines()[-1]

    assert completed == whole and whole.startswith("space: local/some/toy ")


def test_a_model_without_weights_is_refused_before_any_download(load_from, word_pieces, tmp_path):
    toy = write_toy(tmp_path / "toy", word_pieces)
    (toy / "onnx/model.onnx").rename(toy / "pytorch_model.bin")

    with hub_serving(toy) as (url, sent):
        assert "GAM_EMBEDDING__MODEL: some/toy needs tokenizer.json and one of" in load_from(url)

    assert not any(sent)
