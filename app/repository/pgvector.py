"""Which versions of pgvector GAM runs on."""

# Iterative index scans came with this version.
OLDEST = "0.8"


def is_too_old(version: str) -> bool:
    return _release(version) < _release(OLDEST)


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))
