import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.text.splitting import sentences, split

prose = st.lists(st.sampled_from([*"ab .!?\n。é#猫」とก，", "  ", "word ", "\r\n"])).map("".join)


@given(prose, st.integers(4, 40))
def test_pieces_join_to_the_text(text, size):
    pieces = list(split(text, size))
    assert "".join(pieces) == "".join(sentences(text)) == text
    assert max(map(len, pieces)) <= size


@pytest.mark.parametrize(
    "expected",
    [
        ["It cost 3.50.", " Really?", " Yes"],
        ["他说：“我到了。”", "真的吗？！", "好的!", "明天见。"],
        ["「行きます。」と彼は言った。", "本当？", "はい。"],
        ["ฉันชอบแมวมาก ๆ", " เมื่อวานฉันซื้อ 3 ตัว", " พวกมันน่ารัก"],
        ["मैं घर गया।", " फिर सो गया।"],
        ["أين أنت؟", " أنا هنا."],
    ],
)
def test_each_script_ends_sentences_its_own_way(expected):
    assert sentences("".join(expected)) == expected


@pytest.mark.parametrize("part", ["我今天去了公园。", "我今天去了公园，", " ฉันชอบแมวมาก"])
def test_text_without_spaces_is_cut_between_sentences_or_clauses(part):
    assert all(not piece.replace(part, "") for piece in split(part * 50, 100))
