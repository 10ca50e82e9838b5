"""What a page holds that is not worth searching. The stored page keeps all of it."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from app.domain.pages import Page, ToolCall
from app.text.layout import GAP, PROFILE_TITLE, TITLE
from app.text.splitting import sentences

# Ends a context whose last memory would not show where it ends.
END_OF_CONTEXT = "\n[End of memories]"

# A memory's heading and first line, then each line that opens as a memory's later lines do.
# A `User:` line after those is the message that the context was put before.
_MEMORY = re.compile(
    r"\s*## Memory from \d{4}-\d\d-\d\d.*\n.*"
    r"(?:\n(?:(?:Assistant|System|Heading|Tool|Tool calls): |\[\.\.\.\]).*)*"
)
_PROFILE = re.compile(rf"{PROFILE_TITLE}[^\n]{{0,1000}}(?:\n- \d{{4}}-\d\d-\d\d[: ].*)+")
_ONLY_A_GAP = re.compile(r"(?:.{0,200}:)?\s*+(?:\[\.\.\.\]\s*+)+")
_NEXT_MEMORY = re.compile(r"\n\r?\n## Memory from \d")
# How Hindsight's plug-ins wrap what they recall.
_PLUG_IN = re.compile(r"<(hindsight_memories|relevant_memories)>(?:(?!<\1>).)*?</\1>", re.DOTALL)
# Base64 or hex: one long value, or lines wrapped as MIME and PEM wrap them.
_ENCODED = re.compile(
    r"(?<![\w+/-])(?:(?>(?:[A-Za-z\d+/]{64}(?:[A-Za-z\d+/]{12})?\r?\n){3,})"
    r"(?:[A-Za-z\d+/]++(?! ))?|[\w+/-]{200,}+)={0,2}",
    re.ASCII,
)
_HEX = re.compile(r"[\da-f]+", re.IGNORECASE)
_NUMBERED = re.compile(r"\d[\da-f]*(?:[-:.,/]\d[\da-f]*)*")
_LETTERS = re.compile(r"[^\W\d_]+")

# So many lines with the same common words are routine. A common word is in this share of lines.
ROUTINE_LINES = 20
_COMMON_SHARE = 0.1
# Fewer routine lines in a row stay with the text around them.
_ROUTINE_RUN = 5
# With fewer words than this, the numbers are what a text says.
_TEMPLATE_WORDS = 4


def without_noise(page: Page) -> Page:
    said = [one for one in page.messages if one.role == "user"]
    messages = [
        replace(
            message,
            text=cleaned_request(message.text) if said == [message] else cleaned(message.text),
            tool_calls=[ToolCall(**_cleaned_json(vars(call))) for call in message.tool_calls],
        )
        for message in page.messages
    ]
    return replace(page, messages=messages)


def cleaned(text: str) -> str:
    """Without encoded data, and without what GAM itself recalled."""
    if PROFILE_TITLE in text:
        text = _PROFILE.sub(GAP, text)
    if TITLE in text:
        before, *recalled = text.split(TITLE)
        text = before + "".join(map(_after_context, recalled))
    if "_memories>" in text:
        text = _PLUG_IN.sub(GAP, text)
    return _ENCODED.sub(lambda run: GAP if _is_encoded(run[0]) else run[0], text)


def cleaned_request(text: str) -> str:
    """For all that a user said, which is more than a context.

    If nothing else is left, it shares the context's last line, after that line's first sentence.
    """
    left = cleaned(text)
    is_all_recalled = _ONLY_A_GAP.fullmatch(left) and (TITLE in text or PROFILE_TITLE in text)
    last_line = text.rstrip().rpartition("\n")[2]
    if not is_all_recalled or last_line.endswith("_memories>"):
        return left
    return left + "".join(sentences(last_line)[1:])


def ending_for(context: str) -> str:
    """What a context needs at its end, so that it can be told from a message that follows it."""
    last = context[max(context.rfind("\n\n## Memory from "), 0) :]
    return "" if _MEMORY.fullmatch(last) else END_OF_CONTEXT


def routine_runs(text: str) -> Iterator[tuple[str, bool]]:
    """The text in pieces. For each, whether its lines are routine, as most of a log's are."""
    lines = text.splitlines(keepends=True)
    if len(lines) < 2 * ROUTINE_LINES:
        yield text, False
        return
    words = [set(_LETTERS.findall(_NUMBERED.sub(" ", line.lower()))) for line in lines]
    counts = Counter(word for own in words for word in own)
    least = max(_COMMON_SHARE * len(lines), ROUTINE_LINES)
    common = {word for word, count in counts.items() if count >= least}
    templates = [frozenset(own & common) for own in words]
    uses = Counter(templates)
    routine = [
        uses[template] >= ROUTINE_LINES and 2 * len(template) >= len(own) > 0
        for template, own in zip(templates, words, strict=True)
    ]
    runs = (list(run) for _, run in groupby(range(len(lines)), routine.__getitem__))
    for is_routine, joined in groupby(
        runs, lambda run: routine[run[0]] and len(run) >= _ROUTINE_RUN
    ):
        yield "".join(lines[at] for run in joined for at in run), is_routine


def likeness(text: str, tags: Iterable[str], template: str | None = None) -> int:
    """The same for the same text. Its upper half is, too, if only numbers differ."""
    plain = " ".join(text.lower().split())
    if template is None:
        masked = _NUMBERED.sub("0", plain)
        template = masked if len(_LETTERS.findall(masked)) >= _TEMPLATE_WORDS else plain
    words = (zlib.crc32(template.encode()) >> 1) << 32 | zlib.crc32(plain.encode())
    return words ^ tag_bits(tags)


def tag_bits(tags: Iterable[str]) -> int:
    """Tags can decide who sees a page, so one cannot stand for another with other tags."""
    return (zlib.crc32(str(sorted(tags)).encode()) >> 1) << 32


def _after_context(rest: str) -> str:
    """`rest` follows a context's title."""
    if not _MEMORY.match(rest):
        return TITLE + rest
    if END_OF_CONTEXT in rest:
        return GAP + rest.rpartition(END_OF_CONTEXT)[2]
    start = max((heading.start() for heading in _NEXT_MEMORY.finditer(rest)), default=0)
    last = _MEMORY.match(rest, start)
    return GAP + rest[last.end() if last else start :]


def _is_encoded(run: str) -> bool:
    """Unlike a path, a name or a list of hashes, base64 mixes capitals, letters and digits."""
    sample = run[:2_000]
    if _HEX.fullmatch(sample) or "AAAAAAAA" in run:
        return True
    lines = sample.split()
    # Where a few lines are all of one length, each is a key of its own.
    is_list = 1 < len(lines) < ROUTINE_LINES // 2 and len(set(map(len, lines))) == 1
    upper, lower = (sum(map(test, sample)) for test in (str.isupper, str.islower))
    has_digits = 16 * sum(map(str.isdigit, sample)) > len(sample)
    return (
        has_digits and not is_list and 2 * min(upper, lower) > max(upper, lower) > len(sample) / 4
    )


def _cleaned_json(value: Any) -> Any:
    match value:
        case str():
            return cleaned(value)
        case list():
            return [_cleaned_json(inner) for inner in value]
        case dict():
            return {key: _cleaned_json(inner) for key, inner in value.items()}
    return value
