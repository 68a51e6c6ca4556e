"""Many rows of state, stepped a token at a time as one batch.

A row that is stepped again and again stays in one buffer that the graph updates in place, so no state
is copied or allocated between tokens. A graph must therefore read each input before it writes its output.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnxruntime import OrtValue

from models.runtime import Floats, Runtime, State


class Row:
    """A text's hidden state. `state` is never changed in place, and is current unless a batch holds the row."""

    def __init__(self, state: State) -> None:
        self.state = state


class Batch:
    def __init__(self, runtime: Runtime, capacity: int) -> None:
        self.runtime = runtime
        self.capacity = capacity + capacity % 2
        self._held: list[Row] = []
        self._state = runtime.blank(self.capacity)
        self._tokens = np.zeros((self.capacity, 1), np.int64)
        self._logits = np.zeros((self.capacity, 1, runtime.vocabulary), np.float32)
        self._bindings: dict[int, Any] = {}

    def step(self, rows: Sequence[Row], tokens: Sequence[int]) -> list[Floats]:
        """Gives each row a token, and returns views of their logits that last until the next step.

        A row that the batch held and that is not named now is forgotten, unless it was released.
        """
        slots = self._seat(rows)
        self._tokens[slots, 0] = tokens
        self.runtime.session.run_with_iobinding(self._binding(len(rows) + len(rows) % 2))
        return [self._logits[slot, 0] for slot in slots]

    def release(self, row: Row) -> None:
        """Brings `row.state` up to date, and frees the row's place."""
        if row in self._held:
            slot = self._held.index(row)
            row.state = [part[slot : slot + 1].copy() for part in self._state]
            self._held[slot] = Row([])

    def _seat(self, rows: Sequence[Row]) -> list[int]:
        """Moves as few rows as it can, so that the given ones fill the first slots."""
        before = {row: slot for slot, row in enumerate(self._held)}
        seats = {row: before[row] for row in rows if before.get(row, len(rows)) < len(rows)}
        if len(seats) < len(rows):
            free = iter(sorted(set(range(len(rows))) - set(seats.values())))
            for row in (row for row in rows if row not in seats):
                seats[row] = slot = next(free)
                for part, own in zip(self._state, row.state, strict=True):
                    part[slot] = part[before[row]] if row in before else own[0]
        self._held = sorted(rows, key=seats.__getitem__)
        return [seats[row] for row in rows]

    def _binding(self, count: int) -> Any:
        if count not in self._bindings:
            binding = self._bindings[count] = self.runtime.session.io_binding()
            for name, array in zip(self.runtime.inputs, [self._tokens, *self._state], strict=True):
                binding.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(array[:count]))
            for name, array in zip(self.runtime.outputs, [self._logits, *self._state], strict=True):
                binding.bind_ortvalue_output(name, OrtValue.ortvalue_from_numpy(array[:count]))
        return self._bindings[count]
