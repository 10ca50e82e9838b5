"""The owner of a repository's memory, the same in all its worktrees and subfolders."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from app.text.names import as_id

# https://login@host:port/path.git, or login@host:path.git
_REMOTE = re.compile(r"(?:\w+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/]*@)?([^/:]{2,}):(?!//)/?)(.+)")


def owners_of(folder: str) -> list[str]:
    """By its `origin`, which clones share; then by its path, as it was before it had one."""
    git_folder = _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir")
    if not git_folder:
        return [_owner(Path(os.environ.get("CLAUDE_PROJECT_DIR") or folder).resolve().as_posix())]
    places = [Path(git_folder).resolve().as_posix().removesuffix("/.git")]
    if remote := _REMOTE.fullmatch(_git(folder, "config", "remote.origin.url")):
        path = remote[3].rstrip("/").removesuffix(".git")
        places.insert(0, f"{remote[1] or remote[2]}/{path}".lower())
    return [_owner(place) for place in places]


def _owner(place: str) -> str:
    return as_id(f"repo:{place}")


def _git(folder: str, *arguments: str) -> str:
    with suppress(FileNotFoundError):
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, timeout=2)
        return os.fsdecode(done.stdout).rstrip("\r\n")
    return ""
