"""What Git ignores. The rules are read here, as they hold outside a repository too."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# Each with the folder that it holds for. A later one wins.
Rules = list[tuple[Path, GitIgnoreSpecPattern]]

# pathspec also matches all that is under a match, where Git judges each path by itself. So paths
# and patterns get a last part that no name can be.
_FILE, _FOLDER, _EITHER = "/\0f", "/\0d", "/\0?"
_LINE = re.compile(r"(?!#)(!?)((?:\\.|[^\\])+?)(/?) *")


def is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    return _ignoring_rule(path, is_folder, rules) is not None


def _ignoring_rule(path: Path, is_folder: bool, rules: Rules) -> int | None:
    end = _FOLDER if is_folder else _FILE
    names = {base: path.relative_to(base).as_posix() + end for base in dict(rules) if base != path}
    for at, (base, pattern) in reversed(list(enumerate(rules))):
        if base in names and pattern.match_file(names[base]):
            return at if pattern.include else None
    return None


def rules_in(folder: Path) -> Rules:
    return (_excludes(folder) if _is_repository(folder) else []) + _read(folder, ".gitignore")


def rules_above(folder: Path) -> Rules:
    """Those that reach a folder that the user named, less any that would hide the folder itself."""
    above = [folder, *folder.parents]
    top = next((at for at, one in enumerate(above) if _is_repository(one)), None)
    rules = _excludes(folder) if top is None else []
    for one in reversed(above[1:] if top is None else above[1 : top + 1]):
        rules += rules_in(one)
    while (at := _ignoring_rule(folder, True, rules)) is not None:
        del rules[at]
    return rules


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists()


def _excludes(folder: Path) -> Rules:
    """The user's own ignore file, and the repository's, which its worktrees share."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    own = _git(folder, "config", "--path", "core.excludesFile") or settings / "git/ignore"
    shared = _git(folder, "rev-parse", "--git-path", "info/exclude") or ".git/info/exclude"
    return _read(folder, own) + _read(folder, shared)


def _git(folder: Path, *arguments: str) -> str:
    with suppress(FileNotFoundError):
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
        return os.fsdecode(done.stdout).rstrip("\r\n")
    return ""


def _read(folder: Path, name: str | Path) -> Rules:
    if not (folder / name).is_file():
        return []
    rules: Rules = []
    for line in (folder / name).read_text("utf-8-sig", "surrogateescape").split("\n"):
        # Git too passes over a line that is no pattern.
        with suppress(ValueError):
            if parts := _LINE.fullmatch(line):
                rules.append((folder, _pattern(*parts.groups())))
    return rules


def _pattern(negation: str, glob: str, slash: str) -> GitIgnoreSpecPattern:
    glob = glob.removeprefix("/") if "/" in glob else f"**/{glob}"
    # At the end, "**" stands for at least one name.
    glob += "/*" if f"/{glob}".endswith("/**") else ""
    return GitIgnoreSpecPattern(f"{negation}/{glob}{_FOLDER if slash else _EITHER}")
