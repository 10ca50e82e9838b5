from functools import cache

import pytest
from huggingface_hub import hf_hub_download

from app.config import Settings
from app.providers.local import DEFAULT_MODEL, LocalEncoder


@pytest.fixture(scope="session")
def cache_dir():
    return Settings(_env_file=None).cache_dir


@pytest.fixture(scope="session")
def load(cache_dir):
    return cache(lambda model: LocalEncoder(str(model), cache_dir))


@pytest.fixture(scope="session")
def word_pieces(cache_dir):
    return hf_hub_download(DEFAULT_MODEL, "tokenizer.json", cache_dir=cache_dir / "models")


@pytest.fixture(scope="session")
def byte_level(cache_dir):
    model = "FacebookAI/roberta-base"
    return hf_hub_download(model, "tokenizer.json", cache_dir=cache_dir / "models")
