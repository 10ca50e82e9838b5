"""The text files under a path, without those that Git ignores."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from app.domain.limits import MAX_MESSAGE_CHARS

# Each with the folder that it holds for, the outermost first.
Rules = list[tuple[Path, GitIgnoreSpec]]

_SNIFFED_BYTES = 8_000


class NotTextError(Exception):
    """Why a file is skipped."""


def files_under(path: Path) -> Iterator[Path]:
    """What the user names is taken, even if it is ignored. No link within it is followed."""
    if not path.is_dir():
        yield path
        return
    above = [path, *path.parents]
    top = next((at for at, folder in enumerate(above) if (folder / ".git").exists()), 0)
    rules = _rules(above[top], ".git/info/exclude")
    for folder in reversed(above[1 : top + 1]):
        rules += _rules(folder, ".gitignore")
    yield from _walk(path, rules)


def _walk(folder: Path, rules: Rules) -> Iterator[Path]:
    rules = rules + _rules(folder, ".gitignore")
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir() and not path.is_symlink()
        if path.name != ".git" and not _is_ignored(path, "/" * is_folder, rules):
            yield from _walk(path, rules) if is_folder else [path]


def _rules(folder: Path, name: str) -> Rules:
    if not (folder / name).is_file():
        return []
    lines = (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines()
    return [(folder, GitIgnoreSpec.from_lines(lines))]


def _is_ignored(path: Path, ending: str, rules: Rules) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + ending).include
        if verdict is not None:
            return verdict
    return False


def read_text(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        raise NotTextError("not a regular file")
    with path.open("rb") as file:
        data = file.read(_SNIFFED_BYTES)
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if b"\0" in data and not is_wide:
            raise NotTextError("binary")
        data += file.read(4 * MAX_MESSAGE_CHARS)
        is_whole = not file.read(1)
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig") if is_whole else None
    except UnicodeDecodeError:
        raise NotTextError("binary, or not UTF-8") from None
    if text is None or len(text) > MAX_MESSAGE_CHARS:
        raise NotTextError(f"past the limit of {MAX_MESSAGE_CHARS:,} characters")
    if not text.strip():
        raise NotTextError("empty")
    return text
