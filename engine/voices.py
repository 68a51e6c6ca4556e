"""What sets a character apart in the hidden state.

After `Moe Szyslak:` the state differs from its mean after the other leading names. Adding that difference
again makes the model more like Moe; taking it away gives a speaker who is nobody in particular.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from engine.sampling import log_chances
from engine.states import Point, States

RIVALS = 10
PUSH = 2.7  # times the difference that is added, at guidance 1
KEPT = 16  # differences, each the size of a state


class Voices:
    """For the product's own network, whose memories are sums of what was written to them."""

    def __init__(self, states: States, leads: Sequence[str]) -> None:
        self._states, self._leads = states, leads[: RIVALS + 1]
        self._after = lru_cache(RIVALS + 2)(self._read_label)
        self._difference = lru_cache(KEPT)(self._find_difference)

    def stronger(self, point: Point, speaker: str, guidance: float) -> Point:
        """`point` comes just after the speaker's label. Only the memories move, not the last few inputs."""
        pairs = zip(point.state, self._difference(speaker).state, strict=True)
        return Point(
            point.logits, [own + PUSH * guidance * step if own.ndim == 4 else own for own, step in pairs]
        )

    def nobody(self, point: Point, speaker: str) -> Point:
        difference = self._difference(speaker)
        state = [own - step for own, step in zip(point.state, difference.state, strict=True)]
        return Point(point.logits - difference.logits, state)

    def _read_label(self, name: str) -> Point:
        return self._states.read(self._states.blank, self._states.tokenizer.encode(f"{name}:"))

    def _find_difference(self, speaker: str) -> Point:
        own = self._after(speaker)
        rivals = [self._after(name) for name in self._leads if name != speaker][:RIVALS] or [own]
        logits = np.logaddexp.reduce([log_chances(rival.logits) for rival in rivals]) - np.float32(
            np.log(len(rivals))
        )
        parts = zip(own.state, *(rival.state for rival in rivals), strict=True)
        return Point(
            log_chances(own.logits) - logits, [part - sum(others) / len(others) for part, *others in parts]
        )
