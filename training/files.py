"""Where the examples are, and how fitted numbers are written."""

import json
from pathlib import Path

EXAMPLES = Path(__file__).with_name("examples")


def save(folder, name, numbers):
    def plain(array):
        return [float(f"{x:.4g}") for x in array] if array.ndim == 1 else list(array)

    text = json.dumps(numbers, ensure_ascii=False, separators=(",", ":"), default=plain)
    (folder / f"{name}.json").write_text(text + "\n", "utf-8")
