"""The hidden state as a function of the transcript.

Nothing else holds a state, so none can disagree with the text. A bounded number of snapshots is kept;
any other state is read on from the nearest one before it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from engine.conversation import Entry, script_text
from models.runtime import Floats, Runtime, State
from models.tokenizer import Tokenizer

RECENT = 12  # snapshots kept for /undo and /retry
MILESTONES = 12  # snapshots kept further back, one for each stretch of lines
STRETCH = 64


@dataclass(frozen=True, eq=False)
class Point:
    """The model after it has read some text: its state, and the logits of what comes next."""

    logits: Floats
    state: State


class States:
    def __init__(self, runtime: Runtime, tokenizer: Tokenizer, blank: Point | None = None) -> None:
        self.runtime, self.tokenizer = runtime, tokenizer
        self.blank = blank or Point(*runtime.read(tokenizer.encode("\n") or [0], runtime.blank()))
        self._snapshots: dict[int, tuple[Entry, Point]] = {}  # by count of lines read, with the last of them

    def read(self, point: Point, tokens: list[int]) -> Point:
        return Point(*self.runtime.read(tokens, point.state)) if tokens else point

    def at(self, entries: list[Entry], count: int, progress: Callable[[float], None] | None = None) -> Point:
        """The point after the first `count` entries. A long replay reports the share that is done."""
        start = done = self.nearest(entries, count)
        point = self._snapshots[done][1] if done else self.blank
        while done < count:
            if progress and count - start > STRETCH:
                progress((done - start) / (count - start))
            end = min(count, (done // STRETCH + 1) * STRETCH)
            point = self.read(point, self.tokenizer.encode(script_text(entries[done:end])))
            self.keep(entries, done := end, point)
        return point

    def nearest(self, entries: list[Entry], count: int) -> int:
        """The most lines, up to `count`, for which a snapshot is at hand."""
        return max(
            (n for n, (last, _) in self._snapshots.items() if n <= count and entries[n - 1] is last),
            default=0,
        )

    def keep(self, entries: list[Entry], count: int, point: Point) -> None:
        earlier = [n for n in sorted(self._snapshots) if n < count]
        milestones = {n // STRETCH: n for n in reversed(earlier)}
        kept = {*earlier[-RECENT:], *list(milestones.values())[:MILESTONES]}
        self._snapshots = {n: self._snapshots[n] for n in kept} | {count: (entries[count - 1], point)}
