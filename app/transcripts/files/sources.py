"""The files to read behind a path: itself, or the conversations in a zip or a folder."""

import codecs
import json
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from app.domain.errors import InvalidInputError

# The files that an export keeps its conversations in. Nothing else in it is opened.
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.jsonl?")
# OpenAI's privacy portal puts the usual zip inside another, and Claude gives several.
_INNER_ZIP = re.compile(r"[Cc]onversations.*\.zip")
_ENCRYPTED = 0x1
_MAX_HEADING_CHARS = 1 << 22
# gzip, bzip2, xz, Zstandard, 7-Zip and RAR.
_PACKED = re.compile(rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a")

# A zip is checked as it is read, so these can come from any read of a source.
DAMAGED_ZIP = (BadZipFile, zlib.error, EOFError)


@dataclass
class Source:
    name: str
    size: int
    stream: IO[bytes]
    # It was found in a folder, and is read only if it is a coding agent's session.
    is_guess: bool = False


def text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise InvalidInputError(f"{name!r} is not a known text encoding") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def is_gam_export(path: Path, encoding: str) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding=text_encoding(encoding), errors="replace") as text:
        try:
            return bool(json.loads(text.readline(_MAX_HEADING_CHARS))["format"] == "gam")
        except (ValueError, TypeError, KeyError, RecursionError):
            return False


def sources(path: Path) -> Iterator[Source]:
    """Each is open until the next is asked for."""
    found = False
    for file in _files(path):
        with file.open("rb") as stream:
            if _PACKED.match(stream.peek(8)):
                raise InvalidInputError(
                    f"{file.name} is compressed, and not as a zip; unpack it first"
                )
            zipped = stream.peek(4)[:4] in (b"PK\x03\x04", b"PK\x05\x06")
            plain = [Source(file.name, file.stat().st_size, stream)]
            for source in _members(stream, file.name) if zipped else plain:
                found = True
                yield source
    if not found and path.is_dir():
        for file in filter(
            Path.is_file, sorted([*path.rglob("*.jsonl"), *path.rglob("*.jsonl.zst")])
        ):
            with file.open("rb") as stream:
                found = True
                yield Source(file.name, file.stat().st_size, stream, is_guess=True)
    if not found:
        raise InvalidInputError(
            f"{path.name} holds no conversations.json or conversations-000.zip, "
            "as an export of ChatGPT or Claude does, and no session of Claude Code or Codex"
        )


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        files = [*path.glob("*"), *path.glob("*/*")]
        return sorted(
            file
            for file in files
            if _CONVERSATIONS.fullmatch(file.name) or _INNER_ZIP.fullmatch(file.name)
        )
    if path.exists() and not path.is_file():
        raise InvalidInputError(f"{path} is a pipe or a device; save it to a file first")
    return _listed_parts(path) or [path]


def _listed_parts(path: Path) -> list[Path]:
    """Claude's export may be a manifest, of zips that are each downloaded from a link."""
    try:
        manifest = json.loads(path.read_bytes()) if path.stat().st_size < _MAX_HEADING_CHARS else {}
        names = [Path(part["filename"]).name for part in manifest["data_files"]]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []
    parts = [path.with_name(name) for name in sorted(names) if _INNER_ZIP.fullmatch(name)]
    if missing := [part.name for part in parts if not part.is_file()]:
        raise InvalidInputError(
            f"{path.name} only lists Claude's export; download {', '.join(missing)} from the "
            "`export_url` that it gives, into the same folder"
        )
    return parts


def _members(stream: IO[bytes], name: str, *, inner: bool = False) -> Iterator[Source]:
    try:
        with ZipFile(stream) as archive:
            if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                raise InvalidInputError(f'{name} is a spreadsheet; save it as "CSV UTF-8" first')
            for member in sorted(archive.infolist(), key=lambda member: member.filename):
                base = PurePosixPath(member.filename.replace("\\", "/")).name
                if _CONVERSATIONS.fullmatch(base):
                    with _open(archive, member, name) as content:
                        yield Source(f"{name}/{base}", member.file_size, content)
                elif _INNER_ZIP.fullmatch(base) and not inner:
                    # Seeking inside a zip's member starts again from its first byte each time.
                    with _open(archive, member, name) as content, TemporaryFile() as copy:
                        shutil.copyfileobj(content, copy)
                        yield from _members(copy, base, inner=True)
    except DAMAGED_ZIP as error:
        raise damaged(name, error) from None
    except NotImplementedError as error:
        raise InvalidInputError(f"{name}: {error}; unpack it and import the folder") from None


def _open(archive: ZipFile, member: ZipInfo, name: str) -> IO[bytes]:
    if member.flag_bits & _ENCRYPTED:
        raise InvalidInputError(f"{name} has a password; unpack it and import the folder")
    return archive.open(member)


def damaged(name: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(f"{name}: the zip is cut off or damaged ({error}); download it again")
