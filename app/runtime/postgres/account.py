"""The account that PostgreSQL runs under: the user's own, or `nobody` when the user is root."""

import os
import shutil
import sys
from pathlib import Path

from app.domain.errors import SetupError

CAP_DAC_READ_SEARCH = 2


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def command_prefix() -> list[str]:
    """What to put before a PostgreSQL program, since each refuses to run as root.

    `nobody` keeps one capability, to pass through root's folders, so none has to be opened up.
    """
    if not is_root():
        return []
    if not (setpriv := shutil.which("setpriv")):
        raise SetupError(
            "PostgreSQL cannot run as root: run GAM as an ordinary user, "
            "or install util-linux's setpriv"
        )
    user, group = _nobody()
    capability = _passing_capability()
    return [
        setpriv,
        f"--reuid={user}",
        f"--regid={group}",
        "--clear-groups",
        "--no-new-privs",
        f"--inh-caps=-all,+{capability}",
        f"--ambient-caps=+{capability}",
        # Without this, access(2) ignores the capability, and PostgreSQL cannot find itself.
        "--securebits=+no_setuid_fixup",
    ]


def hand_over(folder: Path) -> None:
    """Make a folder and all in it belong to PostgreSQL's account."""
    if is_root() and folder.stat().st_uid != (owner := _nobody())[0]:
        # The folder itself goes last: it is the sign that the rest is done.
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, *owner, follow_symlinks=False)


def make_private(folder: Path) -> None:
    """Make a folder that only this user can enter, or check the one that is there."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":
        if {folder.lstat().st_uid, folder.stat().st_uid} != {os.geteuid()}:
            raise SetupError(
                f"{folder} belongs to another user: run GAM as that user, or change GAM_DATA_DIR"
            )
        folder.chmod(0o700)


def _nobody() -> tuple[int, int]:
    import pwd  # Windows has no such module.

    try:
        entry = pwd.getpwnam("nobody")
    except KeyError:
        raise SetupError(
            "PostgreSQL cannot run as root, and there is no user 'nobody': "
            "run GAM as an ordinary user"
        ) from None
    return entry.pw_uid, entry.pw_gid


def _passing_capability() -> str:
    """The narrow capability if root has it. A container's root has only the wider one."""
    status = Path("/proc/self/status").read_text()
    effective = int(status.partition("CapEff:")[2].split()[0], 16)
    return "dac_read_search" if effective >> CAP_DAC_READ_SEARCH & 1 else "dac_override"
