"""Files that a tool takes or gives, encoded. They are large, and hold no words to remember."""

import json
import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

MARK = "[file]"

# Only the model's provider can read these.
_SEALED = ("encrypted_content", "encryptedContent", "encrypted_stdout", "encrypted_index")
_FILE_FIELDS = ("base64", "b64_json", "blob", "bytes", "file_data")
_TYPE_FIELDS = ("mimeType", "mime_type", "mediaType", "media_type")
_DIGIT = "[A-Za-z0-9+/_-]"
# On one line, or wrapped as MIME and PEM do it.
_LINE = rf"""{_DIGIT}{{60,76}}+\r?\n(?={_DIGIT}++=*+(?![^\r\n"')]))"""
_BASE64 = rf"(?>(?:{_LINE})*){_DIGIT}++={{0,2}}"
# Anything shorter may be a name or an id, and costs little to keep.
_WHOLE = re.compile(rf"(?=(?s:.){{200}}){_BASE64}\s*")
# How PNG, JPEG, GIF, PDF, RIFF (WebP and WAV), ZIP, Ogg and MP3 files open.
_OPENINGS = "iVBORw0KGg|/9j/[24]|R0lGOD|JVBERi0|UklGR|UEsDB|T2dnUw|SUQz[A-E]"
_ENCODED = re.compile(
    rf"data:[\w.+/-]{{0,100}}(?:;[\w.=-]{{1,100}}){{0,4}};base64,(?={_DIGIT}{{4}}){_BASE64}"
    rf"|(?<!{_DIGIT})(?=(?:{_OPENINGS}){_DIGIT}{{46}}){_BASE64}"
    # Longer than a key or a signature.
    rf"|(?<!{_DIGIT})(?P<unknown>{_DIGIT}{{2000,}}+={{0,2}})"
)
# Up to here, a buffer may be an id or a hash.
_LONGEST_HASH_BYTES = 64
# Hex, numbers and DNA lack one of these.
_MIXED = [re.compile(kind) for kind in ("[G-Z]", "[g-z]", "[0-9]")]


def without_files(value: Any) -> Any:
    """Each file becomes a mark. A value that holds none stays as it is, to the letter."""
    match value:
        case dict():
            return {
                name: MARK if _is_file(name, value) else without_files(inner)
                for name, inner in value.items()
                if not (name in _SEALED and inner)
            }
        case list():
            return list(map(without_files, value))
        case str():
            return _ENCODED.sub(_marked, _in_json(value))
    return value


def _is_file(name: str, record: Mapping[str, Any]) -> bool:
    """Whether the record says that this field of it is a file."""
    kind, value = record.get("type"), record[name]
    if (kind, name) == ("Buffer", "data") and isinstance(value, list):  # as Node writes bytes
        return len(value) > _LONGEST_HASH_BYTES and all(isinstance(one, int) for one in value)
    is_media = kind in ("base64", "image", "audio") or any(map(record.get, _TYPE_FIELDS))
    is_named = (
        name in _FILE_FIELDS
        or (name in ("data", "image") and is_media and kind != "text")
        or (name in ("data", "content") and record.get("encoding") == "base64")
    )
    return bool(
        is_named and isinstance(value, str) and _WHOLE.fullmatch(value) and _is_scrambled(value)
    )


def _is_scrambled(text: str) -> bool:
    """Two in five of base64's digits are capitals. Paths and names have far fewer."""
    capitals = sum(map(text.count, ascii_uppercase))
    return 5 * capitals > len(text) and all(kind.search(text) for kind in _MIXED)


def _in_json(text: str) -> str:
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        value = json.loads(text)
        if (kept := without_files(value)) == value:
            return text
        # Half of a surrogate pair stays an escape, or it could not be stored.
        return json.dumps(kept, ensure_ascii=False).encode(errors="backslashreplace").decode()
    except (ValueError, RecursionError):
        return text


def _marked(run: re.Match[str]) -> str:
    return run[0] if run["unknown"] and not _is_scrambled(run[0]) else MARK
