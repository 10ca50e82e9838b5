"""Kingfisher's rules for keys and tokens.

All of them take longer to load than a hook may. So their patterns are kept in the cache, compiled,
and only the rules whose pattern occurs in a text are loaded to judge it.
"""

import json
import os
import pickle
import time
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import regex

from app.resources import cache_folder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Past this, as for a very long text, loading all the rules is the quicker way.
_CHOOSING_SECONDS = 0.3


def secrets_in(text: str) -> set[str]:
    data, rules = text.encode(errors="replace"), catalogue()
    deadline = time.process_time() + _CHOOSING_SECONDS
    try:
        chosen = frozenset(
            definition
            for pattern, definitions in rules
            if pattern.search(data, timeout=max(deadline - time.process_time(), 0))
            for definition in definitions
        )
    except TimeoutError:
        chosen = None
    findings = _scanner(chosen).scan(data) if chosen is None or chosen else []
    # Some rules find only what goes with a key, such as an account's name or a key's other half.
    if not any(finding.visible for finding in findings):
        return set()
    return {finding.secret for finding in findings if finding.secret}


@cache
def catalogue() -> list[tuple["regex.Pattern[bytes]", list[str]]]:
    """Each rule's pattern, and as JSON the rule and those it needs. Making it takes seconds."""
    file = cache_folder() / f"secrets-{version('kingfisher-secret-scanner')}-{version('regex')}"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return list(pickle.loads(file.read_bytes()))
    rules = _scanner(None).rules
    details = {one["id"]: rules.detail(one["id"]) for one in rules.metadata()}
    made = []
    for name, rule in details.items():
        names = [name]
        for one in names:
            needs = (need["rule_id"] for need in details[one]["depends_on_rule"] or ())
            names += {need for need in needs if need in details}.difference(names)
        # Only what tells a key from other text: nothing here may call a key's provider.
        unused = ("validation", "revocation", "detection_regex")
        kept = [{k: v for k, v in details[one].items() if k not in unused} for one in names]
        made.append((regex.compile(rule["detection_regex"].encode()), list(map(json.dumps, kept))))
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        (partial := Path(f"{file}.{os.getpid()}")).write_bytes(pickle.dumps(made))
        partial.replace(file)
    return made


@lru_cache
def _scanner(definitions: frozenset[str] | None) -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    if definitions is None:
        return Scanner(base64=False)
    with TemporaryDirectory() as folder:
        file = Path(folder, "rules.yml")
        file.write_text(f'{{"rules": [{", ".join(definitions)}]}}')
        return Scanner(Rules([file], builtins=False, cache=False), base64=False)
