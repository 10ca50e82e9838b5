"""Real models against their reference implementation, and toys for what a model may declare."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.domain.errors import SetupError
from app.providers.local import DEFAULT_MODEL
from tests.providers.local.toys import TABLE, write_toy

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
TEXTS = REFERENCE["texts"]
CLS, SEP, HELLO, WORLD, QUERY, COLON = 101, 102, 7592, 2088, 23032, 1024


def unpacked(text, rows):
    return np.frombuffer(base64.b64decode(text), "<f2").reshape(rows, -1)


def unit(vector):
    return vector / np.linalg.norm(vector)


def pooled(**config):
    return {"1_Pooling/config.json": config}


@pytest.mark.parametrize("model", REFERENCE["models"])
async def test_vectors_agree_with_sentence_transformers(load, model):
    encoder, expected = load(model), REFERENCE["models"][model]

    passages = np.array([one.vector for one in await encoder.encode(TEXTS)])
    query = (await encoder.encode_query(TEXTS[0])).vector

    # The default leaves the special tokens out of its mean. The rest is the cost of int8.
    least = 0.975 if model == DEFAULT_MODEL else 0.985
    assert (passages * unpacked(expected["passages"], len(TEXTS))).sum(axis=1).min() > least
    assert unpacked(expected["query"], 1) @ query > least


async def test_e5_is_read_with_the_prefixes_of_its_card(load):
    encoder, expected = load("intfloat/e5-small-v2"), REFERENCE["models"]["intfloat/e5-small-v2"]
    as_query, as_passage = unpacked(expected["query"], 1)[0], unpacked(expected["passages"], 4)[0]

    query, [passage] = await encoder.encode_query(TEXTS[0]), await encoder.encode(TEXTS[:1])

    assert query.vector @ as_query > query.vector @ as_passage
    assert passage.vector @ as_passage > passage.vector @ as_query


async def test_a_byte_level_tokenizer_reads_the_text_whole(load, byte_level, tmp_path):
    encoder = load(write_toy(tmp_path, byte_level, pooled(pooling_mode="mean")))

    encoded = await encoder.encode(TEXTS)

    for one, ids in zip(encoded, REFERENCE["byte_level_ids"], strict=True):
        assert one.vector == pytest.approx(unit(TABLE[ids].sum(axis=0)), abs=1e-5)
    assert encoded[0].tokens[1:4] == [("sister", "sister"), ("Zoe", "Zoe's"), ("'s", "Zoe's")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, TABLE[[HELLO, WORLD]].sum(axis=0)),
        (pooled(pooling_mode_mean_tokens=True), TABLE[[CLS, HELLO, WORLD, SEP]].sum(axis=0)),
        (pooled(pooling_mode_cls_token=True, pooling_mode_mean_tokens=False), TABLE[CLS]),
        (pooled(pooling_mode="max"), TABLE[[CLS, HELLO, WORLD, SEP]].max(axis=0)),
        (pooled(pooling_mode_lasttoken=True, include_prompt=True), TABLE[SEP]),
    ],
)
async def test_the_declared_pooling_is_used(load, word_pieces, tmp_path, files, expected):
    [encoded] = await load(write_toy(tmp_path, word_pieces, files)).encode(["hello world"], ["no"])

    assert encoded.vector == pytest.approx(unit(expected), abs=1e-5)


@pytest.mark.parametrize(("include", "head"), [(True, [CLS, QUERY, COLON]), (False, [])])
async def test_a_declared_prompt_is_read_but_matches_nothing(
    load, word_pieces, tmp_path, include, head
):
    files = pooled(pooling_mode="mean", include_prompt=include)
    files["config_sentence_transformers.json"] = {"prompts": {"query": "query: ", "document": ""}}
    encoder = load(write_toy(tmp_path, word_pieces, files))

    query, [passage] = await encoder.encode_query("hello"), await encoder.encode(["hello"])

    assert query.vector == pytest.approx(unit(TABLE[[*head, HELLO, SEP]].sum(axis=0)), abs=1e-5)
    assert passage.vector == pytest.approx(unit(TABLE[[CLS, HELLO, SEP]].sum(axis=0)), abs=1e-5)
    assert query.tokens == passage.tokens == [("hello", "hello")]


async def test_a_long_text_is_read_in_windows_of_the_declared_size(load, word_pieces, tmp_path):
    files = pooled(pooling_mode="mean") | {"sentence_bert_config.json": {"max_seq_length": 5}}
    encoder = load(write_toy(tmp_path, word_pieces, files))

    [encoded] = await encoder.encode(["hello hello hello world"], ["what came before"])

    windows = TABLE[[CLS, HELLO, HELLO, HELLO, SEP]], TABLE[[CLS, WORLD, SEP]]
    first, second = (unit(window.sum(axis=0)) for window in windows)
    assert encoded.vector == pytest.approx(unit(3 * first + second), abs=1e-5)
    assert len(encoded.tokens) == 4


def test_the_name_that_marks_stored_vectors_tells_how_the_model_is_read(
    load, word_pieces, byte_level, tmp_path
):
    plain = load(write_toy(tmp_path / "plain", word_pieces))
    changed = [
        load(write_toy(tmp_path / "pooled", word_pieces, pooled(pooling_mode="cls"))),
        load(write_toy(tmp_path / "e5-small", word_pieces)),
        load(write_toy(tmp_path / "bytes", byte_level)),
    ]

    assert load(DEFAULT_MODEL).space_name == "local/Xenova/all-MiniLM-L6-v2"
    assert load("intfloat/e5-small-v2").space_name == "local/intfloat/e5-small-v2 1c3273c0"
    assert plain.space_name == plain.name
    assert all(one.space_name != one.name for one in changed)


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"modules.json": [{"type": "models.Dense", "path": "2_Dense"}]}, {}, "a Dense module"),
        ({"modules.json": [{"type": "models.Pooling", "path": "p"}]}, {}, "lacks p/config.json"),
        (pooled(pooling_mode="weightedmean"), {}, "pools by weightedmean"),
        (pooled(pooling_mode=["cls", "mean"]), {}, "pools by cls and mean"),
        ({}, {"output": "logits"}, "logits, is not a vector for each token"),
        ({}, {"takes": ["pixel_values"]}, "the input pixel_values"),
        ({"tokenizer.json": {}}, {}, "not a usable sentence encoder"),
    ],
)
def test_what_cannot_be_run_rightly_is_refused(load, word_pieces, tmp_path, files, options, cause):
    with pytest.raises(SetupError, match=f"GAM_EMBEDDING__MODEL: {tmp_path} .*{cause}"):
        load(write_toy(tmp_path, word_pieces, files, **options))


def test_safetensors_of_another_architecture_are_refused(load, word_pieces, tmp_path):
    write_toy(tmp_path, word_pieces, {"config.json": {"model_type": "mpnet"}})
    (tmp_path / "onnx/model.onnx").rename(tmp_path / "model.safetensors")

    with pytest.raises(SetupError, match=r"has no ONNX file.* This is mpnet"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("text", "by_default"),
    [
        ("Où est la bibliothèque ?", None),
        ("pizza 🍕🍕🍕🍕🍕🍕", None),
        ("the 猫 is asleep", None),
        ("€ 25", None),
        ("Где моя собака?", "Cyrillic script"),
        ("我的 iPad 放在哪个房间里", "Han script"),
        ("Caroline研究了什么？", "Han script"),
        ("내 고양이 이름", "Hangul script"),
        ("என் பூனை", "Tamil script"),
        ("ကျွန်တော့်ကြောင်", "Myanmar script"),
        ("🍕?", "these symbols"),
    ],
)
def test_the_vocabulary_tells_what_a_model_reads(load, text, by_default):
    assert load(DEFAULT_MODEL).unreadable(text) == by_default
    assert load("intfloat/e5-small-v2").unreadable(text) == by_default
    assert load("multilingual").unreadable(text) is None


async def test_a_querys_unknown_tokens_match_nothing(load):
    assert (await load(DEFAULT_MODEL).encode_query("pizza 🍕")).tokens == [("pizza", "pizza")]


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "multilingual"])
@settings(max_examples=40)
@given(text=st.text(max_size=150), lead_in=st.text(max_size=100))
async def test_any_text_gets_unit_vectors(load, model, text, lead_in):
    [encoded] = await load(model).encode([text], [lead_in])

    lengths = np.linalg.norm([encoded.vector, *encoded.token_vectors], axis=1)
    assert lengths == pytest.approx([1] * (1 + len(encoded.tokens)), abs=1e-4)
    assert all(word in text for _, word in encoded.tokens)
