import pytest
from tiktoken.load import load_tiktoken_bpe
from tiktoken_ext import offline_encodings, openai_public

from app.text.tokens import count_tokens


@pytest.mark.parametrize(("text", "count"), [("", 0), ("hello world", 2), ("<|endoftext|>", 7)])
def test_any_text_is_counted_as_text(text, count):
    assert count_tokens(text) == count


def test_the_offline_table_is_the_one_that_tiktoken_would_download(monkeypatch, tmp_path):
    copy = offline_encodings._get_data_path("cl100k_base.tiktoken")
    # Only a table that goes through the cache has its hash checked.
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        openai_public,
        "load_tiktoken_bpe",
        lambda url, expected_hash: load_tiktoken_bpe(copy, expected_hash),
    )
    original, offline = openai_public.cl100k_base(), offline_encodings.cl100k_base_offline()
    assert offline | {"name": original["name"]} == original
