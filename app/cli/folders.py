"""The files under a folder, and their text."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from app.cli.ignoring import Rules, is_ignored, rules_above, rules_in
from app.domain.limits import MAX_MESSAGE_CHARS

_SNIFFED_BYTES = 8_000


class SkippedError(Exception):
    """Why a file is skipped."""


class Entry(NamedTuple):
    path: Path
    # Nothing is known of what is under one that is ignored, or that an error kept closed.
    kind: Literal["file", "folder", "ignored"] | OSError


def entries(path: Path) -> Iterator[Entry]:
    """What the user names is taken, even if it is ignored. No link within it is followed."""
    try:
        yield from _walk(path, rules_above(path)) if path.is_dir() else [Entry(path, "file")]
    except OSError as error:
        yield Entry(path, error)


def _walk(folder: Path, rules: Rules) -> Iterator[Entry]:
    try:
        found = {folder / one.name: one.is_dir(follow_symlinks=False) for one in os.scandir(folder)}
        rules = rules + rules_in(folder)
    except OSError as error:
        yield Entry(folder, error)
        return
    yield Entry(folder, "folder")
    for path, is_folder in sorted(found.items()):
        if path.name == ".git" or is_ignored(path, is_folder, rules):
            yield Entry(path, "ignored")
        else:
            yield from _walk(path, rules) if is_folder else [Entry(path, "file")]


def read_text(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        raise SkippedError("not a regular file")
    with path.open("rb") as file:
        data = file.read(_SNIFFED_BYTES)
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if b"\0" in data and not is_wide:
            raise SkippedError("binary")
        data += file.read(4 * MAX_MESSAGE_CHARS)
        is_whole = not file.read(1)
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig") if is_whole else None
    except UnicodeDecodeError:
        raise SkippedError("binary, or not UTF-8") from None
    if text is None or len(text) > MAX_MESSAGE_CHARS:
        raise SkippedError(f"past the limit of {MAX_MESSAGE_CHARS:,} characters")
    if "\0" in text:
        raise SkippedError("binary")
    if not text.strip():
        raise SkippedError("empty")
    return text
