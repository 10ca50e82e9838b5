"""Which messages are in another language. None of these is among the examples."""

import pytest

from app.config import Settings
from app.domain.pages import Page, ToolCall, exchange
from app.providers.local import DEFAULT_MODEL, LocalEncoder
from app.search.foreign import FEATURES, fitted, is_foreign, is_in_another_language
from training import languages

GERMAN = "Wir haben uns letztes Jahr ein altes Haus gekauft."


@pytest.fixture(scope="module")
def encoder():
    return LocalEncoder(DEFAULT_MODEL, Settings(_env_file=None).cache_dir)


@pytest.mark.parametrize(
    "message",
    [
        GERMAN,
        f"Big news! {GERMAN} Can you suggest what to do with the garden?",
        f"Alice: {GERMAN}",
        "Mi perro se llama Toby",
        "j'ai commencé la guitare hier",
        "Ik woon in Amsterdam.",
        "Я живу в Москве",
        "我住在北京",
        "我们在山里走了很久" * 100,
    ],
)
def test_another_language(encoder, message):
    assert is_foreign(encoder, message)


@pytest.mark.parametrize(
    "message",
    [
        *("", "?!", "42", "okey doke", "Grüezi", "王小明", "\ud83d", "\u0301"),
        "im gonna b late lol",
        "Call Agnieszka Dąbrowska in Łódź.",
        f'She said "{GERMAN}" and left.',
        f"```\n// {GERMAN}\n```",
        "from werkzeug.utils import secure_filename",
        "https://example.com/wir-haben-ein-altes-haus-gekauft",
        "The study followed two hundred families for ten years. " * 20 + GERMAN,
    ],
)
def test_english(encoder, message):
    assert not is_foreign(encoder, message)


def test_a_reply_counts_only_where_the_user_said_nothing_and_a_tool_never(encoder):
    def holds(*parts):
        return is_in_another_language(encoder, [Page(messages=exchange(*parts))])

    assert holds("", GERMAN)
    assert not holds("Say it in German.", GERMAN)
    assert not holds("", "", [ToolCall("read", {}, GERMAN)])


def test_what_is_shipped_is_of_these_features_and_examples():
    decision, words = fitted()
    assert decision.network.features == FEATURES
    assert words.english == languages.examples([])[1]
