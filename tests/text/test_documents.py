"""Cutting notes and documents."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.domain.pages import Page, exchange
from app.text.analyser import PASSAGE_CHARS, analyse
from app.text.documents import MOST_SECTIONS_APART, pages_of
from app.text.layout import labelled

GUIDE = """Welcome.

# Install
## Linux
Run this:

```sh
# as root
apt install gam
```
## Windows ##
Not yet.
# Use
Ask.
"""


def note(text, title=None):
    return Page(kind="note", title=title, messages=exchange(text))


def passages(*pages):
    return [(one.label, one.text) for page in pages for one in analyse(page).shown]


def test_a_passage_carries_its_title_and_headings():
    whole = note(GUIDE, "guide.md")
    assert [label for label, _ in passages(whole)] == [
        "guide.md",
        "guide.md > Install > Linux",
        "guide.md > Install > Windows",
        "guide.md > Use",
    ]
    assert passages(*pages_of(whole)) == passages(whole)


@pytest.mark.parametrize(
    ("title", "labels"),
    [
        ("guide.md", ["guide.md", "guide.md", "guide.md > Install", "guide.md"]),
        (None, ["Note", "Note", "Install", "Note"]),
        ("Use", ["Use", "Use", "Use > Install", "Note"]),
    ],
)
def test_a_heading_is_shown_once(title, labels):
    found = analyse(note(GUIDE, title)).shown
    shown = [labelled(one.part, one.label, one.text) for one in found]
    assert shown == [f"{label}:\n{one.text}" for label, one in zip(labels, found, strict=True)]


@pytest.mark.parametrize("title", ["app/pool.py", "Dockerfile", ".env"])
def test_code_has_no_headings_and_is_cut_at_line_ends(title):
    code = "".join(
        f"# Step {n}. Go on.\nif ready:\n    run({n})  # Now. Twice.\n" for n in range(99)
    )
    cut = passages(*pages_of(note(code, title)))
    assert {label for label, _ in cut} == {title}
    assert all(text.endswith("\n") for _, text in cut)


@pytest.mark.parametrize("gap", ["\n", "\n\n", " "])
def test_a_change_to_one_line_changes_few_pages(gap):
    lines = [f"Line {n} tells of crate {n * 7}." for n in range(5_000)]
    before = {page.user_message for page in pages_of(note(gap.join(lines)))}
    lines[100] = "This one is new, and a good deal longer than the line that it replaces."
    after = {page.user_message for page in pages_of(note(gap.join(lines)))}
    assert len(before) > 15
    assert len(after - before) <= 2


def test_very_many_short_sections_share_passages():
    text = "# a\nb\n" * 30_000
    cut = passages(note(text))
    assert "".join(piece for _, piece in cut) == text
    assert len(cut) < MOST_SECTIONS_APART + 1.1 * len(text) / PASSAGE_CHARS


def test_those_keep_the_headings_that_they_share_and_a_long_one_its_own():
    long = "# Long\n" + "word " * 158 + "\n"
    fruit = "# Fruit\n## Fig\nSweet.\n## Lime\nSour.\n"
    cut = passages(note("# a\nb\n" * MOST_SECTIONS_APART + long + fruit))
    assert cut[-3:] == [("a", "# a\nb\n"), ("Long", long), ("Fruit", fruit)]


PIECES = ["# A", "## B", "```", "\n", "\r\n", "\n\n", "    x = 1", "Words. " * 200, "y" * 900, "\f"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join).filter(str.strip))
def test_the_pieces_join_to_the_text(text):
    pages = list(pages_of(note(text)))
    assert all(page.user_message.strip() for page in pages)
    assert "".join(page.user_message for page in pages) == text
    assert "".join(piece for _, piece in passages(*pages)) == text
    assert all(len(piece) <= PASSAGE_CHARS for _, piece in passages(*pages))
