"""Many mixed clients for a long time: count the 5xx answers, and watch the server's memory.

python -m benchmarks.soak [--minutes 10] [--clients 32]
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil

from app.runtime.postgres import Cluster
from benchmarks.consistency import inconsistencies
from benchmarks.traffic import Traffic, scripted_reply
from tests.processes import serving
from tests.scripted_llm import ScriptedLlm

ROLES = ["write", "read", "delete", "read", "write", "read", "read", "read"]
PERIODS = 10
SAMPLES_IN_A_PERIOD = 20
# Memory is flat if the last period is within this share of the third, when warming up is over.
MAX_GROWTH = 0.1


async def run(folder: Path, minutes: float, clients: int, pause: float) -> dict[str, Any]:
    with (
        ScriptedLlm(scripted_reply) as llm,
        serving(GAM_DATA_DIR=str(folder), **llm.env()) as server,
    ):
        traffic = Traffic(server.url, seed=0)
        async with traffic.running(list(islice(cycle(ROLES), clients)), pause):
            memory = [await _median_mib(server.pid, 60 * minutes / PERIODS) for _ in range(PERIODS)]
        await traffic.check_pages()
        problems = traffic.ledger.problems + await inconsistencies(Cluster(folder).address.url())
    problems += [f"{n} times {what}" for what, n in traffic.outcomes.items() if what != 200]
    if memory[-1] > memory[2] * (1 + MAX_GROWTH):
        problems.append(f"memory grew from {memory[2]} to {memory[-1]} MiB")
    return {
        "answers": traffic.outcomes,
        "5xx": sum(n for status, n in traffic.outcomes.items() if status in range(500, 600)),
        "turns": {state: traffic.ledger.turns(state) for state in ("stored", "deleted")},
        "resident MiB, the median of each tenth of the run": memory,
        "problems": problems,
    }


async def _median_mib(pid: int, seconds: float) -> int:
    samples = []
    for _ in range(SAMPLES_IN_A_PERIOD):
        await asyncio.sleep(seconds / SAMPLES_IN_A_PERIOD)
        samples.append(psutil.Process(pid).memory_info().rss)
    return round(statistics.median(samples) / 2**20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--pause", type=float, default=0.5, help="a client's mean rest, in seconds")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = asyncio.run(run(Path(folder), options.minutes, options.clients, options.pause))
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["problems"]))


if __name__ == "__main__":
    main()
