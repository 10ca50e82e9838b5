"""What each encoder costs, and how long one owner waits for vectors during another's load.

python -m benchmarks.encoding locomo10.json
"""

import argparse
import base64
import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from pathlib import Path

from benchmarks import harness
from benchmarks.corpus import BATCH_TURNS, Corpus, store
from benchmarks.datasets import load
from benchmarks.harness import Client, interleaved, percentile_95, print_table, timed_ms

ROUNDS = 100


def loads(corpus, gam, turns, characters):
    rng = random.Random(0)

    def long_pages(make):
        store(gam, [{"owner_id": f"long-{n}", "user_message": make()} for n in range(2)])

    def chinese():
        return "".join(chr(rng.randrange(0x4E00, 0x5A00)) for _ in range(characters))

    def encoded_bytes():
        return base64.b64encode(rng.randbytes(characters * 3 // 4)).decode()

    def forget_while_pending():
        client, pending = Client(gam.url), corpus.turns("leaver", 5 * turns, "leaver")
        for start in range(0, len(pending), BATCH_TURNS):
            client.post("/memorize/batch", {"turns": pending[start : start + BATCH_TURNS]})
        client.post("/forget", {"owner_id": "leaver", "before": "2100-01-01"})

    return {
        "a bulk load": lambda: store(gam, corpus.turns("bulk", turns, "bulk")),
        "two long Chinese pages": lambda: long_pages(chinese),
        "two long base64 pages": lambda: long_pages(encoded_bytes),
        "a load, forgotten at once": forget_while_pending,
    }


def waits(corpus, gam, turns, characters):
    client, said = Client(gam.url), corpus.turns("waiter", ROUNDS, "waiter")

    def wait(number):
        time.sleep(0.05)
        return timed_ms(client.send, "POST", "/memorize", said[number % ROUNDS] | {"wait": True})

    idle = percentile_95([wait(number) for number in range(ROUNDS)])
    yield "nothing", "", f"{idle:.0f}", "1.0", f"{gam.resident_mb():.0f}"
    for name, work in loads(corpus, gam, turns, characters).items():
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(timed_ms, work)
            numbers = takewhile(lambda n, running=running: n < 2 or not running.done(), count())
            busy = percentile_95([wait(number) for number in numbers])
        seconds, resident = running.result() / 1000, gam.resident_mb()
        yield name, f"{seconds:.1f}", f"{busy:.0f}", f"{busy / idle:.1f}", f"{resident:.0f}"


def main(path, turns, characters):
    corpus = Corpus(load(path))
    with (
        harness.gam() as default,
        harness.gam(GAM_EMBEDDING__MODEL="multilingual") as multilingual,
    ):
        servers = {"default": default, "multilingual": multilingual}
        for name, gam in servers.items():
            header = [f"{name}, during", "seconds", "wait, p95 ms", "to idle", "resident MB"]
            print_table(header, list(waits(corpus, gam, turns, characters)))
        askers = {
            name: corpus.asker(gam.url, "bulk", budget="mid") for name, gam in servers.items()
        }
        medians = interleaved(askers, ROUNDS)
        rows = [
            [name, f"{ms:.1f}", f"{ms / medians['default']:.2f}"] for name, ms in medians.items()
        ]
        print_table(["/research", "median ms", "ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a LoCoMo file or a BEAM folder")
    parser.add_argument("--turns", type=int, default=1_000, help="of the bulk load")
    parser.add_argument("--characters", type=int, default=50_000, help="of a long page")
    options = parser.parse_args()
    main(options.data, options.turns, options.characters)
