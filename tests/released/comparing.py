"""Comparing what a release answered with what today's code answers."""


def assert_kept(then, now, but=()):
    """Each old field of each record has its old value. A later version may add fields."""
    assert len(now) == len(then)
    for old, new in zip(then, now, strict=True):
        old = {key: value for key, value in old.items() if key not in but}
        assert _old_part(old, new) == old


def _old_part(then, now):
    if isinstance(then, dict) and isinstance(now, dict):
        # These hold the caller's own data, to which nothing may be added.
        whole = ("metadata", "arguments", "result")
        return {k: now[k] if k in whole else _old_part(then[k], now[k]) for k in then if k in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [_old_part(old, new) for old, new in zip(then, now, strict=True)]
    return now
