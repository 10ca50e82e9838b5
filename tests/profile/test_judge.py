"""The judge, on messages that it has not learnt from."""

from collections import defaultdict
from pathlib import Path

import pytest

from app.config import Settings
from app.domain.pages import Page, exchange
from app.profile.finding import find_statements
from app.profile.judge import load_judge
from app.profile.turns import Turn
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from training.judge_examples import read_examples

OTHER = "other languages"


def held_out():
    """Each is a group, the word that a statement must hold or None, and a message."""
    cases, group = [], ""
    for line in (Path(__file__).parent / "held_out_statements.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif line.startswith("+"):
            cases.append((group, *line[2:].split(": ", 1)))
        elif line.startswith("-"):
            cases.append((group, None, line[2:].replace("\\n", "\n")))
    return cases


async def shares_right(model):
    """By group, and by whether a statement was to be found."""
    models = Settings(_env_file=None).cache_dir
    encoder = model and LocalEncoder(model, models)
    judge, cases = await load_judge(encoder, ["a sample", "another"]), held_out()
    pages = [Turn(Page(messages=exchange(x[2]), number=at)) for at, x in enumerate(cases)]
    found, right = await find_statements(judge, pages), defaultdict(list)
    for at, (group, word, _) in enumerate(cases):
        sure = " ".join(one.text for one in found[at] if one.kind == "fact").lower()
        is_right = word.lower() in sure if word else not sure
        right[group, bool(word)].append(is_right)
        if group != OTHER:
            right["English", bool(word)].append(is_right)
    if encoder:
        await encoder.close()
    return {key: sum(own) / len(own) for key, own in right.items()}


def test_no_held_out_message_is_an_example():
    def bare(text):
        return "".join(filter(str.isalnum, text.casefold()))

    examples = {bare(one.exchange.text) for one in read_examples()[1]}
    assert not {bare(case[2]) for case in held_out()} & examples


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "multilingual"])
async def test_casual_statements_are_told_from_all_else(model):
    shares = await shares_right(model)
    assert shares["English", True] >= 0.8
    assert shares["English", False] >= 0.88
    assert min(shares.values()) >= 0.6
    if model == "multilingual":
        assert min(shares[OTHER, True], shares[OTHER, False]) >= 0.85


@pytest.mark.parametrize("model", [None, "intfloat/e5-small-v2"])
async def test_words_alone_serve_with_another_encoder_or_none(model):
    shares = await shares_right(model)
    assert shares["English", True] >= 0.65
    assert shares["English", False] >= 0.8
