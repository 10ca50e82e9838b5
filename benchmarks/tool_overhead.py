"""What a tool call adds to the time of the native route: `python -m benchmarks.tool_overhead`."""

import argparse
import json
import random
from collections.abc import Callable
from typing import Any

from benchmarks.harness import Client, gam, interleaved, print_table

Arguments = Callable[[int], dict[str, Any]]

_PEOPLE = ["Ann", "Bo", "Chen", "Dara", "Emeka", "Farid", "Greta", "Hana"]
_THINGS = ["bicycle", "camera", "guitar", "kayak", "laptop", "piano", "telescope", "tent"]
_PLACES = ["Accra", "Bergen", "Cusco", "Hanoi", "Lyon", "Osaka", "Porto", "Quito"]


def _words(number: int) -> tuple[str, ...]:
    chance = random.Random(number)
    return tuple(chance.choice(words) for words in (_PEOPLE, _THINGS, _PLACES))


def _turn(number: int, owner_id: str) -> dict[str, Any]:
    person, thing, place = _words(number)
    return {
        "owner_id": owner_id,
        "user_message": f"{person} bought a {thing} in {place} for {number} euros.",
        "assistant_message": f"I hope that {person} enjoys the {thing}.",
    }


def _question(number: int) -> dict[str, Any]:
    person, thing, _ = _words(number)
    return {"owner_id": "reader", "query": f"Where did {person} buy a {thing}?"}


def _compare(client: Client, name: str, arguments: Arguments, rounds: int) -> list[str]:
    def execute(number: int) -> bytes:
        call = {"name": f"gam_{name}", "arguments": json.dumps(arguments(number))}
        return client.send("POST", "/tools/execute", call)

    native, *tools = interleaved(
        {
            "native": lambda number: client.send("POST", f"/{name}", arguments(number)),
            "execute": execute,
            "path": lambda number: client.send("POST", f"/v1/tools/{name}", arguments(number)),
        },
        rounds,
    ).values()
    return [name, f"{native:.2f}", *(f"{tool / native:.2f}" for tool in tools)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200, choices=range(1, 1001), metavar="N")
    parser.add_argument("--rounds", type=int, default=300)
    options = parser.parse_args()

    with gam() as served:
        client = Client(served.url)
        turns = [_turn(number, "reader") for number in range(options.pages)]
        client.post("/memorize/batch", {"turns": turns, "wait": True})
        operations: dict[str, Arguments] = {
            "research": _question,
            # It matches no page: the cheapest delete, where overhead would show the most.
            "forget": lambda _: {"owner_id": "reader", "before": "2000-01-01"},
            # Last, since its background work would disturb the others.
            "memorize": lambda number: _turn(number, "writer"),
        }
        rows = [_compare(client, *operation, options.rounds) for operation in operations.items()]
    print_table(
        ["operation", "native, median ms", "/tools/execute ÷ native", "/v1/tools ÷ native"], rows
    )


if __name__ == "__main__":
    main()
