"""Batches as a function of the step, so that resumed runs and torchrun's processes need no cursor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

PASSAGE = 16  # windows that a row reads in order before it jumps
FRESH_SHARE = 0.5  # of jumps that blank the state; the rest keep it, as a long chat does


@dataclass(frozen=True)
class Batch:
    tokens: Tensor  # (rows, window + 1); each but the last is an input, and each but the first a target
    fresh: Tensor  # (rows,), true where the row starts from a blank state


# From the step and the share of the budget spent, to the rows of all processes together.
Batches = Callable[[int, float], Batch]


class Passages:
    """Reads the text once an epoch, as shuffled passages, with each row's state carried between windows."""

    def __init__(self, tokens: NDArray[Any], rows: int, window: int, seed: int = 0) -> None:
        self.tokens, self.rows, self.window, self.seed = tokens, rows, window, seed
        self.windows = max(1, min(PASSAGE, len(tokens) // (rows * window)))  # in a passage
        self.count = max(1, round(len(tokens) / (self.windows * window)))  # of passages in an epoch
        self._epochs: dict[int, tuple[NDArray[Any], NDArray[Any]]] = {}

    def __call__(self, step: int, share: float = 0) -> Batch:
        starts, fresh = [], []
        for row in range(self.rows):
            turn, window = divmod(step + 7 * row % self.windows, self.windows)  # rows jump at different steps
            epoch, passage = divmod(turn * self.rows + row, self.count)
            places, blanks = self._shuffle(epoch)
            starts.append(places[passage] + window * self.window)
            fresh.append(window == 0 and bool(blanks[passage]))
        places = (np.array(starts)[:, None] + np.arange(self.window + 1)) % len(self.tokens)
        return Batch(torch.from_numpy(self.tokens[places].astype(np.int64)), torch.tensor(fresh))

    def _shuffle(self, epoch: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Where each of an epoch's passages starts, and whether it starts blank."""
        if epoch not in self._epochs:
            random = np.random.default_rng([self.seed, epoch])
            places = random.permutation(self.count) * len(self.tokens) // self.count
            self._epochs.pop(epoch - 3, None)
            shift = random.integers(len(self.tokens))
            self._epochs[epoch] = places + shift, random.random(self.count) < FRESH_SHARE
        return self._epochs[epoch]
