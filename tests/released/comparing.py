"""Comparing what a release answered with what today's code answers."""


def assert_kept(then, now, but=()):
    """Each old field of each record has its old value. A later version may add fields."""
    assert len(now) == len(then)
    for old, new in zip(then, now, strict=True):
        old = {key: value for key, value in old.items() if key not in but}
        assert _old_part(old, new) == old


def as_today(folder, record, pages):
    """Releases up to 0.2.0 showed what neither party said as calls named after its role.

    Each such message of today's page must be one of those calls, word for word.
    """
    if folder.name not in ("0.1.0", "0.2.0"):
        return record
    record = dict(record)
    # Their exports also gave a retained page's mark as its key.
    if (key := record.get("idempotency_key") or "").startswith(("retained:", "heading:")):
        record |= {"mark": record.get("mark") or key, "idempotency_key": None}
    # And only the words that an LLM marked.
    if "statements" in (abstract := dict(record.get("abstract") or {})):
        marks = [{"text": words} for words in abstract.pop("statements")]
        record["abstract"] = abstract | {"marks": marks or None}
    page = pages.get(record.get("page_id", record.get("id")), {})
    asides = [
        (one["role"], ": ".join(filter(None, [one["name"], one["content"]])))
        for one in page.get("messages", [])
        if one["content"] and one["role"] not in ("user", "assistant")
    ]
    if "tool_calls" in record:
        calls = record["tool_calls"] = list(record["tool_calls"])
        for role, text in asides:
            calls.remove({"tool_name": role, "arguments": None, "result": text})
    for field in ("content", "text"):
        if asides and record.get(field):
            said, _, calls = record[field].partition("\nTool calls: ")
            calls += "\n"
            for role, text in asides:
                line = f"{role}() -> {text}\n"
                assert line in calls
                calls = calls.replace(line, "", 1)
                said += f"\n{role.title()}: {text}"
            record[field] = said + (calls and f"\nTool calls: {calls[:-1]}")
    return record


def _old_part(then, now):
    if isinstance(then, dict) and isinstance(now, dict):
        # These hold the caller's own data, to which nothing may be added.
        whole = ("metadata", "arguments", "result")
        return {k: now[k] if k in whole else _old_part(then[k], now[k]) for k in then if k in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [_old_part(old, new) for old, new in zip(then, now, strict=True)]
    return now
