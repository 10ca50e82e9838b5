"""Which base64 is a file."""

import base64
import hashlib
import json
import random

import pytest

from app.transcripts.attachments import without_files

NOISE = random.Random(0).randbytes(3_000)
SMALL, LARGE = (base64.b64encode(NOISE[:size]).decode() for size in (150, 3_000))
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + NOISE[:200]).decode()
WRAPPED = base64.encodebytes(b"%PDF-1.7" + NOISE).decode().strip()
DIGESTS = [hashlib.sha384(bytes([n])).digest() for n in range(100)]


@pytest.mark.parametrize(
    ("shape", "file"),
    [
        (lambda file: {"type": "image", "data": file, "mimeType": "image/png"}, SMALL),
        (lambda file: {"source": {"type": "base64", "data": file}}, SMALL),
        (lambda file: {"resource": {"uri": "file:///é.pdf", "blob": file}}, SMALL),
        (lambda file: {"image": {"format": "png", "source": {"bytes": file}}}, SMALL),
        (lambda file: {"photo": {"type": "Buffer", "data": file}}, list(NOISE[:90])),
        (lambda file: {"encoding": "base64", "content": file}, base64.encodebytes(NOISE).decode()),
        (lambda file: {"shots": [{"at": 1, "png": file}]}, PNG),
        (lambda file: f"See ![it]({file}), above.", f"data:image/png;base64,{SMALL}"),
        (lambda file: f"{file}\nDone", f"data:text/csv;charset=utf-8;base64,{LARGE}"),
        (lambda file: f"The report:\n{file}\nIt has two pages.", WRAPPED),
        (lambda file: f"{file}\n", "\n".join([PNG[:64]] * 50_000)),
        (lambda file: f"Blob(data='{file}')", LARGE),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_file_becomes_a_mark_also_in_json_text(shape, file):
    given, kept = shape(file), shape("[file]")
    assert without_files(given) == kept
    assert json.loads(without_files(json.dumps([given]))) == [kept]
    twice = without_files(json.dumps({"text": json.dumps([given])}))
    assert json.loads(json.loads(twice)["text"]) == [kept]


@pytest.mark.parametrize(
    "value",
    [
        "\n".join(digest.hex() for digest in DIGESTS),
        "\n".join(base64.b64encode(digest).decode() for digest in DIGESTS),
        [{"data": base64.b64encode(digest).decode()} for digest in DIGESTS],
        {"blob": DIGESTS[0].hex()[:40], "encrypted_at": "noon"},
        {"type": "text", "media_type": "text/plain", "data": "Donaudampfschifffahrt"},
        {"container": "a", "blob": "reports/2024/quarterly-summary"},
        {"blob": "Reports/2024/QuarterlySummary/" * 100},
        {"blob": "\n".join(f"Reports/{n}/" + "quarterly-summary-" * 3 for n in range(9))},
        {"type": "image", "image": "library/postgres-alpine"},
        {"mimeType": "text/plain", "data": "INVOICE-2024-000123"},
        {"mimeType": "text/plain", "data": "INVOICE-2024-000123\n" * 20},
        {"mimeType": "application/pdf", "data": SMALL[:44]},
        {"id": {"type": "Buffer", "data": list(NOISE[:16])}},
        {"type": "Buffer", "data": ["a line"] * 90},
        {"type": "image", "data": "https://example.com/a.png"},
        f"ssh-rsa {LARGE[:716]} ann@home",
        "A data URL opens with data:image/png;base64, and goes on.",
        NOISE.hex(),
        "GATTACA" * 1_000,
        '{ "price":1.10,\n"n": NaN, "name": "\\u00e9" }',
        "[" * 100_000,
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_text_stays_to_the_letter(value):
    assert without_files(value) == value


def test_json_that_is_written_anew_can_be_stored():
    text = json.dumps({"cut": "é\ud83d\0", "encrypted_content": SMALL})
    assert without_files(text) == '{"cut": "é\\ud83d\\u0000"}'
