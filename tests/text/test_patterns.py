"""Rules for every regular expression in the server."""

import importlib
import pkgutil
import re

import app


def test_no_group_is_repeated_possessively():
    """Before Python 3.11.5, as on Debian 12, `(...)*+` can match wrongly. `(?>(...)*)` is right."""
    names = [found.name for found in pkgutil.walk_packages(app.__path__, "app.")]
    patterns = {
        str(value.pattern)
        for name in names
        if name != "app.__main__"
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, re.Pattern)
    }
    assert len(patterns) > 50
    assert [text for text in patterns if re.search(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+", text)] == []
