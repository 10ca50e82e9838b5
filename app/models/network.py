"""A small neural network that turns named features into a chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.models.files import numbers

Column = NDArray[Any]


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units. It reads a table with a row for each feature."""

    features: Sequence[str]
    # Each feature's mean in training.
    centre: Column
    hidden: Column
    hidden_bias: Column
    output: Column
    output_bias: float

    def chances(self, table: Column) -> Column:
        logits = np.maximum(self._units(table), 0) @ self.output + self.output_bias
        chances: Column = 0.5 + 0.5 * np.tanh(logits.astype(np.float64) / 2)
        return chances

    def contributions(self, table: Column) -> Column:
        """For each column, about what each feature adds to the log odds by not being average."""
        slopes = ((self._units(table) > 0) * self.output) @ self.hidden.T
        contributions: Column = slopes * (table.T - self.centre)
        return contributions

    def _units(self, table: Column) -> Column:
        units: Column = (table.T - self.centre) @ self.hidden + self.hidden_bias
        return units


def load_network(name: str) -> Network:
    return network_of(numbers(name))


def network_of(saved: dict[str, Any]) -> Network:
    arrays = ("centre", "hidden", "hidden_bias", "output")
    converted: dict[str, Any] = {key: np.array(saved[key], np.float32) for key in arrays}
    return Network(**saved | converted)
