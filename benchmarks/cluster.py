"""Latency on a Citus cluster beside one node, in one run.

GAM_TEST_DATABASE_URL=postgresql://superuser@coordinator/database python -m benchmarks.cluster
"""

import os
from functools import partial

from benchmarks.harness import Client, gam, interleaved, print_table
from tests.cluster import Citus

OWNERS, TURNS, ROUNDS = 4, 250, 100
THINGS = ("tea", "a beagle", "the night train", "sourdough", "a violin", "Porto", "tax forms")


def turn(number: int) -> dict[str, str]:
    return {
        "owner_id": f"owner-{number % OWNERS}",
        "user_message": f"On day {number} I thought about {THINGS[number % len(THINGS)]} again.",
        "assistant_message": "Noted.",
    }


def memorize(client: Client, wait: bool, number: int) -> None:
    client.post("/memorize", turn(number) | {"wait": wait})


def research(client: Client, budget: str, number: int) -> None:
    query = f"What did I think of {THINGS[number % len(THINGS)]} on day {number}?"
    client.post(
        "/research", {"owner_id": turn(number)["owner_id"], "query": query, "budget": budget}
    )


def main() -> None:
    with (
        Citus(os.environ["GAM_TEST_DATABASE_URL"]) as citus,
        gam() as single,
        gam(citus.new_database(shards=32)) as cluster,
    ):
        clients = {"one node": Client(single.url), "cluster": Client(cluster.url)}
        for client in clients.values():
            turns = [turn(number) for number in range(OWNERS * TURNS)]
            client.post("/memorize/batch", {"turns": turns, "wait": True})
        rows = []
        for name, call, option in (
            ("`/research`, `low`", research, "low"),
            ("`/research`, `mid`", research, "mid"),
            ("`/memorize`, waiting for vectors", memorize, True),
            ("`/memorize`", memorize, False),
        ):
            calls = {where: partial(call, client, option) for where, client in clients.items()}
            one, many = interleaved(calls, ROUNDS).values()
            rows.append([name, f"{one:.1f}", f"{many:.1f}", f"{many / one:.1f}"])
    print_table(["median, ms", *clients, "ratio"], rows)


if __name__ == "__main__":
    main()
