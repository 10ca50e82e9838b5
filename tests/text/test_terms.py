from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.retrieval import dates
from app.retrieval.splitting import sentences, split
from app.retrieval.terms import MAX_TERM_CHARS, terms

prose = st.lists(st.sampled_from([*"ab .!?\n。é#", "  ", "word ", "\r\n"])).map("".join)


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Running", "runs"),
        ("Zoë's", "ZOE"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("ｆｕｌｌ", "full"),
        ("getUserName()", "user name"),
        ("src/db/pool.py", "pool.py"),
        ("mail me@example.org.", "example.org"),
        ("我有一只猫", "猫"),
        ("用Python写", "python"),
        ("I work in IT", "IT"),
    ],
)
def test_a_query_shares_all_its_terms_with(stored, asked):
    assert terms(asked)
    assert set(terms(asked)) <= set(terms(stored))


def test_symbols_tell_languages_apart():
    assert len({frozenset(terms(name)) for name in ("C", "C++", "C#")}) == 3


@given(st.text() | st.text("aB_/.ǆ", min_size=70))
def test_terms_are_short_and_never_look_like_dates(text):
    assert " ".join(terms(text)).split() == terms(text)
    assert all(0 < len(t) <= MAX_TERM_CHARS and not t.startswith(dates.MARK) for t in terms(text))


@given(prose, st.integers(4, 40))
def test_pieces_join_to_the_text(text, size):
    pieces = list(split(text, size))
    assert "".join(pieces) == "".join(sentences(text)) == text
    assert max(map(len, pieces)) <= size


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what did I eat yesterday?", ["2025-05-19"]),
        ("three days ago", ["2025-05-17"]),
        ("last Friday", ["2025-05-16"]),
        ("last weekend", ["2025-05-17", "2025-05-18"]),
        ("last week", [f"2025-05-{day}" for day in range(12, 19)]),
        ("last month", ["2025-04"]),
        ("in March", ["2025-03"]),
        ("in November", ["2024-11"]),
        ("in March 2023", ["2023-03"]),
        ("on 9 March 2025", ["2025-03-09"]),
        ("on March 9th, 2024", ["2024-03-09"]),
        ("on 2024-02-29", ["2024-02-29"]),
        ("last summer", ["2024-06", "2024-07", "2024-08"]),
        ("last winter", ["2024-12", "2025-01", "2025-02"]),
        ("in 2023", [f"2023-{month:02}" for month in range(1, 13)]),
        ("may I march 500 steps on 31 February?", []),
    ],
)
def test_dates_in_a_question(query, expected):
    days, _ = dates.asked_about(query, date(2025, 5, 20))
    assert [term[1:] for term, weight in days.items() if weight == 1] == expected
