import threading

import pytest

from app.text.dates import grammar
from tests.calls import found, memorize, memorize_all, ok, research


def by(retriever, answer):
    return [page["page_id"] for page in answer["pages"] if retriever in page["retrieved_by"]]


@pytest.mark.parametrize(
    ("wanted", "other", "query"),
    [
        ("Мы завели собаку в прошлом году.", "Как долго варить яйцо?", "Как дела у собаки?"),
        ("نسيت المفتاح بالسيارة", "الطقس جميل في المدينة", "سيارة"),
        ("שכחתי את המפתח במכונית", "מזג האוויר נעים", "איפה המכונית?"),
        ("Evdeki ışıkları kapattım", "Hava çok güzel", "IŞIK"),
        ("Wir haben zwei Häuser gekauft.", "Wo ist denn das Ei?", "Wo ist das Haus?"),
        ("我养了一只猫。", "我的打印机是什么？", "我的猫是什么？"),
    ],
)
async def test_another_form_of_a_word_beats_stopwords(api, owner, wanted, other, query):
    pages = await memorize_all(api, owner, [{"user_message": one} for one in (wanted, other)])
    assert by("keyword", await research(api, owner, query))[0] == pages[0]


async def test_the_word_as_typed_comes_before_its_other_forms(api, owner):
    texts = ["Я вижу собаку", "Я вижу собак"]
    pages = await memorize_all(api, owner, [{"user_message": one} for one in texts])
    assert await found(api, owner, "собаку") == pages
    assert await found(api, owner, "собак") == pages[::-1]


async def test_a_listed_stopword_still_matches_itself(api, owner):
    page = await memorize(api, owner, "Мою мать зовут Анна.")
    assert await found(api, owner, "Кем работает мать?") == [page]


async def test_framing_words_hide_nothing_and_still_match(api, owner):
    page = await memorize(api, owner, "The latest user manual is out now, see user_id")
    job = await memorize(api, owner, "Got a job at the cannery.")
    assert job in await found(api, owner, "What is the user's latest job now?")
    for query in ("user", "what is user_id"):
        assert by("keyword", await research(api, owner, query)) == [page]


async def test_a_plan_is_found_on_its_day_in_any_language(api, owner):
    page = await memorize(api, owner, "La entrevista es pasado mañana.", timestamp="2025-06-11")
    for query in ("Anything today?", "Что у меня сегодня?", "6月13日有什么？"):
        assert by("date", await research(api, owner, query, now="2025-06-13T07:00Z")) == [page]


async def test_a_language_is_never_loaded_on_the_event_loop(api, owner, monkeypatch):
    threads, load = {}, grammar.vocabulary

    def watched(language):
        threads[language] = threading.current_thread()
        return load(language)

    monkeypatch.setattr(grammar, "vocabulary", watched)
    for language in ("fi", "el"):
        monkeypatch.delitem(grammar.loaded, language, raising=False)
    await memorize(api, owner, "Ostin eilen uuden auton.")
    await research(api, owner, "Τι έκανα χθες;")
    assert threads.keys() >= {"fi", "el"}
    assert threading.current_thread() not in threads.values()


@pytest.mark.parametrize("field", ["user_message", "text"])
async def test_long_chinese_comes_back_in_short_whole_sentences(api, owner, field):
    dull, needle = "委员会审议了本季度的各项数字。" * 60, "备用钥匙在蓝色花盆下面。"
    await ok(api, "/memorize", {"owner_id": owner, field: dull + needle + dull})
    [page] = (await research(api, owner, "备用钥匙", max_tokens=500))["pages"]
    assert f"。{needle}" in page["content"] or f"{needle}委" in page["content"]
    assert page["content"].removesuffix("[...]").strip().endswith("。")
