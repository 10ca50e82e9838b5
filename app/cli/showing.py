"""Stored text on a terminal, which it must not be able to drive."""

import json
import re

import typer

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(stored: str) -> str:
    return _CONTROLS.sub("\ufffd", stored.replace("\r\n", "\n"))


def one_line(stored: str) -> str:
    return plain(stored).replace("\n", " ")


def count_of(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def report(answer: object, as_json: bool, sentence: str) -> None:
    typer.echo(json.dumps(answer, indent=2) if as_json else sentence)
