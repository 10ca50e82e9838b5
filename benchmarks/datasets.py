"""The user's own copy of a public set, as turns to store and questions with their evidence.

LoCoMo: Maharana et al., 2024. BEAM: Tavakoli et al., 2025. XQuAD: Artetxe et al., 2020.
LoCoMo in Chinese: the translation in softArticle/mem1. The labels are their authors'.
"""

import json
import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count, cycle, takewhile, zip_longest
from pathlib import Path
from typing import Any

from app.text.splitting import sentences

# Category 5 is made of questions with no answer in the conversation.
_LOCOMO_KINDS = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_BEAM_ANSWER_FIELDS = ("answer", "ideal_answer", "ideal_response", "ideal_summary", "rubric")
_ROLES = ("user", "assistant")
_CALL = ("tool_name", "arguments", "result")


@dataclass(frozen=True)
class Question:
    text: str
    kind: str
    evidence: list[str]
    answer: str = ""
    # Where one history holds the questions of several sets.
    source: str = ""
    now: str | None = None
    # How many of the history's turns had been said. With None, all of them.
    after_turns: int | None = None
    # The chat before it, oldest first, as {role, content}.
    recent: Sequence[dict[str, str]] = ()
    # Pairs of words that are no longer true, and the later words that say so.
    retracted: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class History:
    name: str
    # Bodies for /memorize, without an owner.
    turns: list[dict[str, Any]]
    questions: list[Question]


def load(path: Path) -> list[History]:
    """A LoCoMo file, JSON Lines of histories, or a folder of XQuAD, BEAM or written histories."""
    if files := sorted(path.glob("*.txt")):
        return [one for file in files for one in written(file)]
    if path.suffix == ".jsonl":
        return [_line(json.loads(line)) for line in path.read_bytes().splitlines()]
    if files := sorted(path.glob("xquad.*.json")):
        return [_xquad(file) for file in files]
    if path.is_file():
        return [_locomo(sample) for sample in json.loads(path.read_bytes())]
    chats = sorted(path.glob("*/chat.json"))
    if not chats:
        raise SystemExit(f"{path} is neither a LoCoMo file nor a folder of XQuAD or BEAM")
    return [_beam(chat.parent) for chat in chats]


def _turn(user: str, assistant: str, when: datetime, conversation: str | None) -> dict[str, str]:
    return {
        "user_message": user,
        "assistant_message": assistant,
        "timestamp": when.isoformat(),
        "conversation_id": conversation,
    }


def _line(history: dict[str, Any]) -> History:
    """For sets with no one format. A question has the fields of `Question`."""
    turns = [
        _turn(t["user"], t["assistant"], datetime.fromisoformat(t["when"]), t["conversation_id"])
        for t in history["turns"]
    ]
    return History(history["name"], turns, [Question(**one) for one in history["questions"]])


def written(file: Path) -> list[History]:
    """In the format that `training/examples/README.md` gives."""
    owners = enumerate(file.read_text("utf-8").split("\n===\n"))
    found = (_owner(f"{file.stem}.{at}" if at else file.stem, text) for at, text in owners)
    return [one for one in found if one.turns]


def _owner(name: str, text: str) -> History:
    turns, questions, retracted = [], [], []
    for line in text.replace("\n  ", " ").splitlines():
        mark, (first, *rest) = line[:2], line.replace("\\n", "\n").removesuffix(" |").split(" | ")
        if mark == "= ":
            _, conversation, day = line.split()
            when = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)
        elif mark == "? ":
            *earlier, request = rest[0].split(" >> ")
            recent = [{"role": x, "content": y} for x, y in zip(cycle(_ROLES), earlier)]
            now = (when + timedelta(1)).isoformat()
            questions.append(Question(request, first[2:], rest[1:], now=now, recent=recent))
        elif mark == "! ":
            retracted.append([first[2:], *rest])
        elif line and not line.startswith("#"):
            when += timedelta(minutes=1)
            turn = _turn(
                first, "".join(rest[:1]), when, None if conversation == "-" else conversation
            )
            if mark == ": ":
                turn = {"title": first[2:], "text": rest[0], "timestamp": when.isoformat()}
            elif rest[1:]:
                turn["tool_calls"] = [dict(zip(_CALL, rest[1:], strict=False))]
            turns.append(turn)
    return History(name, turns, [replace(one, retracted=retracted) for one in questions])


def _xquad(file: Path) -> History:
    """A sentence is a turn. Each question is asked in the file's language, and in English."""

    def paragraphs(file: Path) -> list[Any]:
        return [one for part in json.loads(file.read_bytes())["data"] for one in part["paragraphs"]]

    language = file.suffixes[0][1:]
    english = {
        asked["id"]: asked["question"]
        for paragraph in paragraphs(file.with_name("xquad.en.json"))
        for asked in paragraph["qas"]
    }
    turns, questions = [], []
    for number, paragraph in enumerate(paragraphs(file)):
        pieces = sentences(paragraph["context"])
        for piece in filter(str.strip, pieces):
            when = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=len(turns))
            turns.append(_turn(piece.strip(), "", when, f"paragraph-{number}"))
        ends = list(accumulate(map(len, pieces)))[:-1]
        for asked in paragraph["qas"]:
            answer = asked["answers"][0]
            evidence = [pieces[bisect(ends, answer["answer_start"])]]
            for code, text in {"en": english[asked["id"]], language: asked["question"]}.items():
                questions.append(
                    Question(text, f"{code} asked of {language}", evidence, answer["text"])
                )
    return History(f"xquad-{language}", turns, questions)


def _locomo(sample: dict[str, Any]) -> History:
    """Two people talk, so every other message stands in for the assistant's."""
    dialogue, turns, texts = sample["conversation"], [], {}
    for session in takewhile(dialogue.__contains__, (f"session_{n}" for n in count(1))):
        began = datetime.strptime(
            dialogue[f"{session}_date_time"], "%I:%M %p on %d %B, %Y"
        ).replace(tzinfo=UTC)
        texts |= {message["dia_id"]: message["text"] for message in dialogue[session]}
        lines = [_locomo_line(message) for message in dialogue[session]]
        for place, pair in enumerate(zip_longest(lines[::2], lines[1::2], fillvalue="")):
            turns.append(_turn(*pair, began + timedelta(seconds=2 * place), session))
    questions = []
    for asked in sample["qa"]:
        cited = sorted(set(re.findall(r"D\d+:\d+", str(asked["evidence"]))) & texts.keys())
        evidence = [texts[one] for one in cited if any(map(str.isalnum, texts[one]))]
        if evidence and (kind := _LOCOMO_KINDS.get(asked["category"])):
            questions.append(Question(asked["question"], kind, evidence, str(asked["answer"])))
    return History(sample["sample_id"], sorted(turns, key=lambda t: t["timestamp"]), questions)


def _locomo_line(message: dict[str, Any]) -> str:
    line = f"{message['speaker']}: {message['text'].strip()}"
    return f"{line} [photo: {message['blip_caption']}]" if message.get("blip_caption") else line


def _beam(folder: Path) -> History:
    turns: list[dict[str, str]] = []
    texts = {}
    clock = datetime(2024, 1, 1, tzinfo=UTC)
    for batch in json.loads((folder / "chat.json").read_bytes()):
        for message in (message for exchange in batch["turns"] for message in exchange):
            # The generator left its own bookkeeping after an arrow.
            text = texts[message["id"]] = re.sub(r"\s*->->[^\n]*$", "", message["content"])
            if message["role"] == "user":
                if anchor := message.get("time_anchor"):
                    clock = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
                clock += timedelta(minutes=1)
                turns.append(_turn(text, "", clock, f"batch_{batch['batch_number']}"))
            elif turns and not turns[-1]["assistant_message"]:
                turns[-1]["assistant_message"] = text
    questions = []
    for kind, group in json.loads((folder / "probing_questions.json").read_bytes()).items():
        for asked in group:
            if cited := sorted(_numbers(asked.get("source_chat_ids", []))):
                answer = next((asked[f] for f in _BEAM_ANSWER_FIELDS if asked.get(f)), "")
                evidence = [texts[one] for one in cited]
                questions.append(Question(asked["question"], kind, evidence, str(answer)))
    return History(f"beam-{folder.name}", turns, questions)


def _numbers(nested: Any) -> set[int]:
    if isinstance(nested, int):
        return {nested}
    inner = nested.values() if isinstance(nested, dict) else nested
    return set().union(*map(_numbers, inner))
