"""Many rows of state, stepped a token at a time as one batch.

A row that is stepped again and again stays in one buffer that the graph updates in place, so no state
is copied or allocated between tokens. A graph must therefore read each input before it writes its output.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from models.runtime import Floats, Runtime, State


class Row:
    """One text that goes on from a state. The state that it starts from is never changed."""

    def __init__(self, state: State) -> None:
        self.state = state


class Batch:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._held: list[Row] = []
        self._state: State = runtime.blank(0)
        self._tokens = np.zeros((0, 1), np.int64)
        self._logits = np.zeros((0, 1, runtime.vocabulary), np.float32)
        self._bindings: dict[int, Any] = {}

    def step(self, rows: Sequence[Row], tokens: Sequence[int]) -> list[Floats]:
        """Gives each row a token, and returns views of their logits that last until the next step.

        A row that sits out a step is forgotten.
        """
        count = len(rows) + len(rows) % 2  # see models.runtime
        if count > len(self._tokens):
            self._make_room(count)
        slots = self._seat(rows)
        self._tokens[slots, 0] = tokens
        self.runtime.session.run_with_iobinding(self._binding(count))
        return [self._logits[slot, 0] for slot in slots]

    def state_of(self, row: Row) -> State:
        """A copy of the state of a row that took part in the last step."""
        slot = self._held.index(row)
        return [part[slot : slot + 1].copy() for part in self._state]

    def _make_room(self, count: int) -> None:
        state = self.runtime.blank(count)
        for old, new in zip(self._state, state, strict=True):
            new[: len(old)] = old
        logits = np.zeros((count, 1, self.runtime.vocabulary), np.float32)
        self._bindings = {}
        self._state, self._logits, self._tokens = state, logits, np.zeros((count, 1), np.int64)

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
            binding = self.runtime.session.io_binding()
            inputs: list[NDArray[Any]] = [self._tokens, *self._state]
            for name, array in zip(self.runtime.inputs, inputs, strict=True):
                binding.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(array[:count]))
            for name, array in zip(self.runtime.outputs, [self._logits, *self._state], strict=True):
                binding.bind_ortvalue_output(name, OrtValue.ortvalue_from_numpy(array[:count]))
            self._bindings[count] = binding
        return self._bindings[count]
