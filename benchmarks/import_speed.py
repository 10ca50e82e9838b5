"""How fast `gam import` is beside `/memorize/batch`, and how much memory a large export takes.

python -m benchmarks.import_speed memory [--megabytes 500]
python -m benchmarks.import_speed speed [--megabytes 10] [--url URL]

`speed` needs a running server. It stores under owners of its own, and forgets them afterwards.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
import uuid
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from app.cli.remote import DEFAULT_URL, connect
from app.cli.upload import batches
from app.transcripts.files.history import History

TURNS_PER_CONVERSATION = 10
ROUNDS = 3


def write_export(path: Path, megabytes: float) -> None:
    """A ChatGPT export of made-up words, with questions of 30 words and replies of 250."""
    rng = random.Random(0)
    words = ["".join(rng.choices("aeioubdgklmnprst", k=rng.randint(2, 9))) for _ in range(20_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    sentences = [" ".join(rng.choices(words, cum_weights=zipf, k=10)) + "." for _ in range(50_000)]
    with path.open("w") as file:
        number = 0
        while file.tell() < megabytes * 1e6:
            file.write(", " if number else "[")
            file.write(json.dumps(conversation(number, rng, sentences)))
            number += 1
        file.write("]")


def conversation(number: int, rng: random.Random, sentences: list[str]) -> dict[str, object]:
    began = 1.7e9 + number * 3600
    ids = [str(uuid.UUID(int=rng.getrandbits(128))) for _ in range(2 * TURNS_PER_CONVERSATION)]
    mapping = {}
    for place, name in enumerate(ids):
        role, length = (("user", 3), ("assistant", 25))[place % 2]
        text = " ".join(rng.choices(sentences, k=length)) + " 😀"
        mapping[name] = {
            "id": name,
            "parent": ids[place - 1] if place else None,
            "children": ids[place + 1 : place + 2],
            "message": {
                "id": name,
                "author": {"role": role, "name": None, "metadata": {}},
                "create_time": began + place,
                "content": {"content_type": "text", "parts": [text]},
                "status": "finished_successfully",
                "recipient": "all",
                "metadata": {"citations": [], "model_slug": "model", "timestamp_": "absolute"},
            },
        }
    return {"id": f"c{number}", "create_time": began, "current_node": ids[-1], "mapping": mapping}


def run_import(path: Path, *options: str) -> tuple[float, float, str]:
    """The command's seconds, start-up included, its peak resident megabytes, and its output."""
    command = [sys.executable, "-m", "app", "import", str(path), *options]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("gam import failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, peak_bytes / 1e6, output.strip()


def post_directly(client: httpx.Client, path: Path, owner: str) -> float:
    """Seconds to send the same batches, made beforehand."""
    bodies = [
        b'{"turns":[%b]}' % b",".join(batch)
        for batch in batches(History(path), {"owner_id": owner})
    ]
    started = time.perf_counter()
    for body in bodies:
        client.post("/memorize/batch", content=body, headers={"Content-Type": "application/json"})
    return time.perf_counter() - started


def measure_memory(path: Path, megabytes: float) -> None:
    peaks = []
    for size in (megabytes / 100, megabytes):
        write_export(path, size)
        seconds, peak, output = run_import(path, "--owner", "benchmark", "--dry-run")
        print(f"{size:g} MB export: peak {peak:.0f} MB, {seconds:.1f} s. {output}")
        peaks.append(peak)
    print(f"100 times the export takes {peaks[1] / peaks[0]:.2f} times the memory.")


def measure_speed(path: Path, megabytes: float, url: str) -> None:
    write_export(path, megabytes)
    ratios = []
    with connect(url) as client:
        for number in range(ROUNDS):
            seconds = {}
            # Each way goes first in turn, so that neither always meets a warmer server.
            for way in ("direct", "import")[:: -1 if number % 2 else 1]:
                owner = f"import-speed-{uuid.uuid4().hex}"
                try:
                    if way == "direct":
                        seconds[way] = post_directly(client, path, owner)
                    else:
                        seconds[way], _, output = run_import(path, "--owner", owner, "--url", url)
                finally:
                    client.post("/forget", json={"owner_id": owner, "all": True})
            print(f"direct {seconds['direct']:.1f} s, import {seconds['import']:.1f} s. {output}")
            ratios.append(seconds["import"] / seconds["direct"])
    print(f"gam import takes {statistics.median(ratios):.2f} times as long as /memorize/batch.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["memory", "speed"])
    parser.add_argument("--megabytes", type=float)
    parser.add_argument("--url", default=DEFAULT_URL)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "conversations.json"
        if options.measure == "memory":
            measure_memory(path, options.megabytes or 500)
        else:
            measure_speed(path, options.megabytes or 10, options.url)


if __name__ == "__main__":
    main()
