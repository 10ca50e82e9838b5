"""The judge, on messages that it has not learnt from."""

from collections import defaultdict
from pathlib import Path

import pytest

from app.config import Settings
from app.domain.pages import Page, exchange
from app.domain.statements import SURE
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from app.search.judge import load_judge
from app.search.statements import find_statements
from app.text.examples import examples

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


async def shares_right(model, cache_dir=None):
    """By group, and by whether a statement was to be found."""
    models = Settings(_env_file=None).cache_dir
    encoder = model and LocalEncoder(model, models)
    judge, cases = await load_judge(encoder, cache_dir or models), held_out()
    pages = {at: Page(messages=exchange(case[2])) for at, case in enumerate(cases)}
    found, right = await find_statements(judge, pages), defaultdict(list)
    for at, (group, word, _) in enumerate(cases):
        sure = " ".join(one.text for one in found[at] if one.lasting >= SURE).lower()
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

    assert not {bare(case[2]) for case in held_out()} & {bare(one.text) for one in examples()}


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "multilingual"])
async def test_casual_statements_are_told_from_all_else(model):
    shares = await shares_right(model)
    assert shares["English", True] >= 0.8
    assert shares["English", False] >= 0.88
    assert min(shares.values()) >= 0.6
    if model == "multilingual":
        assert min(shares[OTHER, True], shares[OTHER, False]) >= 0.85


async def test_words_alone_serve_without_an_encoder_or_a_cache(tmp_path):
    (tmp_path / "judges").write_text("a file where the folder would be")
    shares = await shares_right(None, tmp_path)
    assert shares["English", True] >= 0.65
    assert shares["English", False] >= 0.8
