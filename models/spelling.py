"""What it costs to spell a word that a vocabulary lacks, going by the spelling of those that it has."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

CONTEXT = 3  # bytes
EDGE = b"\xff"  # before and after a word; UTF-8 never has it


class Speller:
    """A model of bytes that blends contexts of each length, with Witten-Bell weights."""

    def __init__(self, words: Iterable[str]) -> None:
        self.counts: defaultdict[bytes, Counter[int]] = defaultdict(Counter)
        for word in words:
            for contexts, byte in _steps(word):
                for context in contexts:
                    self.counts[context][byte] += 1
        self.totals = {context: seen.total() for context, seen in self.counts.items()}

    def nats(self, word: str) -> float:
        return -sum(math.log(self._chance(contexts, byte)) for contexts, byte in _steps(word))

    def _chance(self, contexts: list[bytes], byte: int) -> float:
        chance = 1 / 256
        for context in contexts:
            if seen := self.counts.get(context):
                chance = (seen[byte] + len(seen) * chance) / (self.totals[context] + len(seen))
        return chance


def _steps(word: str) -> Iterator[tuple[list[bytes], int]]:
    """Each byte and the end, with what comes before it, shortest first."""
    spelled = EDGE + word.encode(errors="replace") + EDGE
    for at in range(1, len(spelled)):
        yield [spelled[at - length : at] for length in range(min(at, CONTEXT) + 1)], spelled[at]
