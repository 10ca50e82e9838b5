"""The real `gam` command, in a process of its own."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

GAM = [sys.executable, "-m", "app"]


def gam(*arguments, cwd=None, **environment):
    """Run a command to its end, away from any `.env`. Keywords are environment variables."""
    with tempfile.TemporaryDirectory() as empty:
        return subprocess.run(
            [*GAM, *map(str, arguments)],
            env=os.environ | environment,
            cwd=cwd or empty,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )


@contextmanager
def serving(*arguments, **environment):
    """`gam serve` on a free port. The process gains `url`, and `log`, the path of its output."""
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as output:
        process = subprocess.Popen(
            [*GAM, "serve", "--port", "0", *map(str, arguments)],
            env=os.environ | environment,
            cwd=folder,
            stdout=output,
            stderr=output,
        )
        try:
            process.log = Path(output.name)
            process.url = _address(process)
            yield process
        finally:
            process.terminate()
            process.wait(90)


def _address(process):
    deadline = time.monotonic() + 120
    while not (ready := re.search(r"ready at (http://[\d.:]+)", process.log.read_text())):
        assert process.poll() is None, process.log.read_text()
        assert time.monotonic() < deadline, process.log.read_text()
        time.sleep(0.05)
    return ready[1]
