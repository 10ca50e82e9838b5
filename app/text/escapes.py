"""Text that was written as a JSON string, once or several times over."""

import json
import re

# A surrogate pair, or any other character but NUL: half a pair and NUL cannot be stored.
_CODE = r"u(?i:d[89ab][\da-f]{2}{0}ud[c-f][\da-f]{2}|(?!d[89a-f]|0000)[\da-f]{4})"
ESCAPE = re.compile(r'\\(?:["\\/bfnrt]|' + _CODE.replace("{0}", r"\\") + ")", re.ASCII)
_LETTER = re.compile(r"\\{1,8}" + _CODE.replace("{0}", r"\\{1,8}"), re.ASCII)
# JSON in a string in JSON is common. A level beyond that is rare.
LEVELS = 3


def written(value: object) -> str:
    """Text as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def decoded(escape: str) -> str:
    return str(json.loads(f'"{escape}"'))


def readings(text: str) -> list[str]:
    """As it is, and with each level of escapes undone. A path may only look like an escape."""
    found = [text]
    while len(found) <= LEVELS and ESCAPE.search(found[-1]):
        found.append(ESCAPE.sub(lambda escape: decoded(escape[0]), found[-1]))
    return found


def with_letters(text: str) -> str:
    """With only the escapes of the form `\\u00e9` undone, which are never anything else."""
    if "\\u" not in text:
        return text
    return _LETTER.sub(lambda escape: decoded(re.sub(r"\\+", r"\\", escape[0])), text)
