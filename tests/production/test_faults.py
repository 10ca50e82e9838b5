"""The short form of `python -m benchmarks.faults`."""

import pytest

from benchmarks import faults
from benchmarks.ledger import Ledger


async def test_one_fault_of_each_kind_loses_nothing(tmp_path):
    report = await faults.run(tmp_path, len(faults.FAULTS), seed=1, longest=0.6, pause=0.1)

    assert report["problems"] == []
    assert report["turns"]["stored"] and report["turns"]["deleted"]
    assert report["answers"][503] and report["answers"]["no connection"]


@pytest.mark.parametrize(
    ("state", "copies", "problem"),
    [
        ("stored", (0, 0), "lost"),
        ("deleted", (1, 1), "brought back"),
        ("sent", (1, 0), "half stored"),
        ("sent", (2, 2), "doubled"),
    ],
)
def test_the_ledger_notices(state, copies, problem):
    ledger = Ledger()
    write = ledger.open("ann", turns=2)
    write.state = state
    ledger.check_pages(mark for mark, n in zip(write.marks, copies, strict=True) for _ in range(n))
    assert ledger.problems == [f"{problem}: {write.conversation}"]
