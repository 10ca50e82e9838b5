"""Where GAM's own files are."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parent
# These sit beside `app/` in a checkout, and inside it in a wheel.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

MIGRATIONS = _ROOT / "alembic"
PROMPTS = _ROOT / "prompts"


def cache_folder() -> Path:
    """For the hook, which has no time to load the settings."""
    return Path(os.environ.get("GAM_CACHE_DIR") or platformdirs.user_cache_path("gam")).expanduser()
