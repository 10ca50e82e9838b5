"""What the user is told of text that the encoder cannot read, and the encoder that can."""

import asyncio

import pytest

from app.providers.local import DEFAULT_MODEL
from app.runtime.doctor.models import check_encoder
from tests.calls import eventually, found, memorize_all, research
from tests.servers import settings_for, sql

SETTING = "GAM_EMBEDDING__MODEL=multilingual"
TURNS = ["我的猫叫小白", "Я работаю врачом в больнице", "Ich fahre jeden Tag mit dem Fahrrad"]


async def degraded(api, owner, query):
    return (await research(api, owner, query))["degraded"]


@pytest.mark.parametrize(
    ("stored", "query", "what"),
    [
        ("My cat is called Snow", "我的猫叫什么", "Han script"),
        ("My cat is called Snow", "Caroline研究了什么？", "Han script"),
        ("My cat is called Snow", "🦄", "these symbols"),
    ],
)
async def test_a_search_says_what_the_encoder_cannot_read(api, owner, stored, query, what):
    await memorize_all(api, owner, [stored])

    [notice] = await degraded(api, owner, query)

    assert what in notice
    assert SETTING in notice


async def test_an_accent_an_emoji_or_a_quoted_word_is_no_cause(api, owner):
    await memorize_all(api, owner, ["Zoë’s café has a sign that says 猫 by the door 🐈"])

    assert await degraded(api, owner, "What is on the sign at Zoë’s café? 🤔") == []


async def test_an_emoji_finds_itself_and_no_other_unreadable_text(api, owner):
    unicorn, *_ = await memorize_all(api, owner, ["🦄", "🍕", "鑫淼"])

    assert await found(api, owner, "🦄") == [unicorn]
    assert await found(api, owner, "🚀") == []


async def test_the_doctor_looks_at_what_is_stored(start, owner):
    server = start()
    await memorize_all(server.api, owner, ["Моя кошка любит рыбу", "I live in Leeds", "So do I"])

    async def warnings(**embedding):
        settings = settings_for(server.database_url, embedding=embedding)
        findings = await asyncio.to_thread(lambda: list(check_encoder(settings)))
        return [finding.text for finding in findings if finding.level != "ok"]

    [warning] = await warnings(model=DEFAULT_MODEL)
    assert warning.startswith("In 1 of 3 sampled passages, the encoder cannot read Cyrillic")
    assert SETTING in warning
    assert await warnings() == []
    assert await warnings(model="multilingual") == []


async def test_a_store_answers_before_and_after_its_vectors_are_multilingual(start, owner):
    before = start(embedding={"model": DEFAULT_MODEL})
    cat, doctor, bicycle = await memorize_all(before.api, owner, TURNS)
    multilingual = {"embedding": {"model": "multilingual"}}

    # With no worker, every page still has the vectors of the other encoder.
    halfway = start(before.database_url, enrichment={"enabled": False}, **multilingual)
    assert (await found(halfway.api, owner, "我的猫叫什么"))[0] == cat

    after = start(before.database_url, **multilingual)

    async def is_done():
        return not await sql(after.database_url, "SELECT FROM jobs")

    await eventually(is_done)
    assert (await found(after.api, owner, "What is my cat's name?"))[0] == cat
    assert (await found(after.api, owner, "¿Cuál es mi profesión? ¿Soy médico?"))[0] == doctor
    assert (await found(after.api, owner, "Езжу ли я на велосипеде?"))[0] == bicycle
    assert await found(after.api, owner, "Что такое квантовая механика?") == []
    assert await degraded(after.api, owner, "我的猫叫什么") == []
