"""Write, delete and read while things break, then check all that was acknowledged.

python -m benchmarks.faults [--faults 50] [--seed 0]
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import httpx

from benchmarks.consistency import inconsistencies
from benchmarks.rig import Rig, rigged
from benchmarks.traffic import Traffic
from tests.calls import eventually
from tests.servers import sql

FAULTS = [
    Rig.kill_server,
    Rig.kill_postgres,
    Rig.cut_connections,
    Rig.silence_network,
    Rig.stall_llm,
]
CLIENTS = ["write"] * 4 + ["delete"] * 2 + ["read"] * 2
RECOVERY_SECONDS = 120
CATCH_UP_SECONDS = 600


async def run(folder: Path, faults: int, seed: int, longest: float, pause: float) -> dict[str, Any]:
    """A fault lasts up to `longest` seconds, and a client rests `pause` between its steps."""
    rng = random.Random(seed)
    plan = [FAULTS[at % len(FAULTS)] for at in range(faults)]
    rng.shuffle(plan)
    async with rigged(folder) as rig:
        traffic = Traffic(rig.server.url, seed)
        async with traffic.running(CLIENTS, pause):
            for number, fault in enumerate(plan, 1):
                await eventually(_serves_again(traffic), RECOVERY_SECONDS)
                print(f"{number}/{faults} {fault.__name__}", file=sys.stderr)
                await fault(rig, rng.uniform(0, longest))
                traffic.url = rig.server.url
            await eventually(_serves_again(traffic), RECOVERY_SECONDS)
        problems = traffic.ledger.problems
        problems += await _unfinished_work(rig)
        await traffic.check_pages()
        problems += await inconsistencies(rig.database_url)
    if rig.server.returncode:
        problems.append(f"the server's exit code was {rig.server.returncode}")
    if stacks := [line for line in rig.log.splitlines() if " error=" in line or "Trace" in line]:
        problems += stacks
        print(rig.log, file=sys.stderr)
    return {
        "faults": Counter(fault.__name__ for fault in plan),
        "answers": traffic.outcomes,
        "turns": {state: traffic.ledger.turns(state) for state in ("stored", "deleted", "sent")},
        "problems": problems,
    }


def _serves_again(traffic: Traffic) -> Callable[[], Awaitable[bool]]:
    """True once it is ready and has taken more writes, so that each fault meets work under way."""
    before = traffic.ledger.turns("stored") + traffic.ledger.turns("deleted")

    async def check() -> bool:
        if traffic.ledger.turns("stored") + traffic.ledger.turns("deleted") < before + 10:
            return False
        async with httpx.AsyncClient(timeout=RECOVERY_SECONDS) as http:
            return (await http.get(f"{traffic.url}/health")).is_success

    return check


async def _unfinished_work(rig: Rig) -> list[str]:
    async def is_idle() -> bool:
        await asyncio.sleep(0.2)
        return not await sql(rig.database_url, "SELECT FROM jobs WHERE due_at IS NOT NULL LIMIT 1")

    await eventually(is_idle, CATCH_UP_SECONDS)
    left = {
        "jobs were given up": "SELECT FROM jobs",
        "pages have no abstract": "SELECT FROM pages WHERE summary IS NULL",
    }
    counts = {what: len(await sql(rig.database_url, query)) for what, query in left.items()}
    return [f"{count} {what}" for what, count in counts.items() if count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = asyncio.run(run(Path(folder), options.faults, options.seed, longest=8, pause=0.3))
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["problems"]))


if __name__ == "__main__":
    main()
