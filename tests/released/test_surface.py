"""All that a release offered is still offered, and asks no more of its callers."""

import pytest

from tests.released.folders import RELEASES, read
from tests.released.surface import breaks, surface

SECTIONS = [
    pytest.param(folder, section, id=f"{folder.name}-{section}")
    for folder in RELEASES
    for section in read(folder, "surface.json")
]


@pytest.fixture(scope="module")
def today(server):
    return surface(server)


@pytest.mark.parametrize(("folder", "section"), SECTIONS)
def test_what_was_released_is_still_there(today, folder, section):
    released = read(folder, "surface.json")[section]
    assert released
    broken = breaks(released, today[section])
    assert not broken, "\n".join(broken)


def test_each_release_is_pinned():
    assert {"0.1.0", "0.2.0"} <= {folder.name for folder in RELEASES}


def test_only_losses_and_new_demands_are_breaks():
    then = {"kept": ["a", "b", "needs a"], "dropped": []}
    assert breaks(then, then | {"kept": ["a", "b", "c"], "new": ["needs d"]}) == []
    assert breaks(then, {"kept": ["a", "c", "needs c"]}) == [
        "dropped is gone",
        "kept lost: b",
        "kept now needs c",
    ]
