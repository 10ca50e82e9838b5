"""What Git ignores. The rules are read here, as they hold outside a repository too."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# Each with the folder that it holds for. A later one wins.
Rules = list[tuple[Path, GitIgnoreSpec]]


def is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False


def rules_in(folder: Path) -> Rules:
    return (_excludes(folder) if _is_repository(folder) else []) + _read(folder, ".gitignore")


def rules_above(folder: Path) -> Rules:
    """Those that reach a folder that the user named, less any that would hide the folder itself."""
    above = [folder, *folder.parents]
    top = next((at for at, one in enumerate(above) if _is_repository(one)), None)
    rules = _excludes(folder) if top is None else []
    for one in reversed(above[1:] if top is None else above[1 : top + 1]):
        rules += rules_in(one)
    if not is_ignored(folder, True, rules):
        return rules
    return [(base, _sparing(folder, base, spec)) for base, spec in rules]


def _sparing(folder: Path, base: Path, spec: GitIgnoreSpec) -> GitIgnoreSpec:
    name = f"{folder.relative_to(base).as_posix()}/"
    return GitIgnoreSpec([one for one in spec.patterns if not one.match_file(name)])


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
    patterns: list[GitIgnoreSpecPattern] = []
    for line in (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines():
        # Git too passes over a line that is no pattern.
        with suppress(ValueError):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return [(folder, GitIgnoreSpec(patterns))]
