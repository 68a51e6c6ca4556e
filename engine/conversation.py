"""A conversation as plain values: everything that is saved, and nothing that depends on a model."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from data.script import Line
from engine.settings import Settings

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+(?:'[a-z]+)?")


def words_of(text: str) -> list[str]:
    """Lower-case words without punctuation. In Chinese and Japanese each character counts as one."""
    return _WORD.findall(text.lower().replace("’", "'"))


@dataclass(frozen=True)
class Cue:
    """What an input asks the model to write."""

    speaker: str | None = None  # who says the first line
    seed: str = ""  # how the first line starts
    lines: int | None = None  # None leaves it to the settings
    free: bool = False  # whether the model may change the scene


@dataclass(frozen=True)
class Entry:
    """A line in its place in a conversation.

    An entry is never put back after the lines before it have changed. So whoever remembers the entry at
    some position can tell, by identity alone, that the script up to there is still the same.
    """

    line: Line
    by: Literal["user", "model"]
    turn: int
    cue: Cue | None = None  # on a turn's first line by the model, so that the turn can be retried

    @cached_property
    def words(self) -> str:
        return " ".join(words_of(self.line.text))


@dataclass
class Conversation:
    corpus: str
    settings: Settings
    seed: int
    draws: int = 0  # lines drawn since the seed was set; with the seed, the whole random state
    entries: list[Entry] = field(default_factory=list)

    @property
    def turn(self) -> int:
        return self.entries[-1].turn if self.entries else 0

    def start_of_last_turn(self) -> int:
        start = len(self.entries)
        while start and self.entries[start - 1].turn == self.turn:
            start -= 1
        return start


def script_text(entries: list[Entry]) -> str:
    return "".join(f"{entry.line}\n" for entry in entries)
