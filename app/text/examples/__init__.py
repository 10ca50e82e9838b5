"""Labelled sentences, which `english.txt` explains."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

LASTING, CHANGE, PASSING, OTHER_VOICE, ABOUT_USER = "+>-:?"


class Example(NamedTuple):
    text: str
    kind: str
    # Empty for none.
    matter: str


@cache
def examples() -> list[Example]:
    found, matter = [], ""
    for name in ("english.txt", "other_languages.txt"):
        for line in files(__name__).joinpath(name).read_text("utf-8").splitlines():
            if line.startswith("["):
                matter = line.strip("[]")
            elif line and not line.startswith("#"):
                found += [Example(text, line[0], matter) for text in line[2:].split(" | ")]
    return found
