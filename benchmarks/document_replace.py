"""What it costs to send a large document again with one line changed.

python -m benchmarks.document_replace [--kilobytes 1000]

Each call waits for its vectors. A version of another day also has its pages' dates indexed again.
"""

import argparse
import random
import time

from benchmarks import harness
from benchmarks.transcript_growth import sentence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kilobytes", type=int, default=1_000)
    size = parser.parse_args().kilobytes * 1_000
    chance, lines = random.Random(0), list[str]()
    while size > 0:
        lines.append(sentence(chance) if len(lines) % 40 else f"\n# {sentence(chance, 3)}\n")
        size -= len(lines[-1]) + 1

    with harness.gam(GAM_ENRICHMENT__WAIT_SECONDS="900") as served:
        client = harness.Client(served.url)

        def send(day: str) -> tuple[float, set[str]]:
            body = {"text": "\n".join(lines), "document_id": "manual", "timestamp": day}
            started = time.perf_counter()
            answer = client.post("/memorize", body | {"owner_id": "reader", "wait": True})
            return time.perf_counter() - started, set(answer["page_ids"])

        first, before = send("2025-03-01T09:00")
        print(f"the first time: {first:.2f} s, {len(before)} pages")
        for name, day in [("the same day", "2025-03-01T10:00"), ("another day", "2025-03-02")]:
            lines[len(lines) // 80 * 40 + 5] = sentence(chance)
            seconds, after = send(day)
            print(
                f"one line changed, {name}: {seconds:.2f} s, {seconds / first:.3f} of the first,"
                f" {len(after - before)} new pages"
            )
            before = after


if __name__ == "__main__":
    main()
