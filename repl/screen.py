"""The view for a full terminal: replies appear a word at a time, in colour, and a key can stop them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console
from rich.control import Control
from rich.segment import ControlType
from rich.text import Text

from data.script import Line, printable
from engine.conversation import Entry
from repl.keys import Keyboard
from repl.typesetting import styled_words, wrap
from repl.view import View

READING_PACE = 4.5  # words a second

_ERASE = Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2))


class Screen(View):
    def __init__(self) -> None:
        super().__init__(attended=True)
        self.console = Console(markup=False, emoji=False, highlight=False)
        self._keyboard = Keyboard()
        self._live = self._reading = False

    @contextmanager
    def replying(self, live: bool = False) -> Iterator[None]:
        self._live = live
        with self._keyboard.listening():
            try:
                yield
            finally:
                self._clear_progress()

    def show(self, entry: Entry, pace: float, stopped: Callable[[Line], object]) -> None:
        if entry.by == "user":
            if entry.line.kind == "scene":  # in the spelling that the model will read
                self.review(entry.line)
            return
        self._clear_progress()
        seed = len(entry.cue.seed) if entry.cue else 0
        for shown in self._print(entry.line):
            if shown > seed and entry.line.kind != "scene":
                try:
                    self._pause(pace)
                except KeyboardInterrupt:
                    stopped(replace(entry.line, text=entry.line.text[:shown]))
                    self.console.print()
                    raise
        self._keyboard.poll()
        if self._live and self._keyboard.typed:
            self._keyboard.typed.clear()
            raise KeyboardInterrupt

    def review(self, line: Line) -> None:
        with self.console:  # one write
            for _ in self._print(line):
                pass

    def _print(self, line: Line) -> Iterator[int]:
        """Prints a word for each item taken; an item says how much of the text is now on the screen."""
        if line.kind == "scene":
            self.console.print()
        column = 0
        for word, shown in styled_words(line, self.cast):
            placed, column = wrap(word, column, self.console.width)
            self.console.print(placed, end="", soft_wrap=True)
            yield shown
        self.console.print()

    def _pause(self, pace: float) -> None:
        if self._live:
            pace = 0 if self._keyboard.typed else READING_PACE
        until = time.monotonic() + (1 / pace if pace else 0)
        self._keyboard.poll()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, 0.03))
            self._keyboard.poll()

    def note(self, text: str) -> None:
        self.console.print(Text(printable(text), "dim"))

    def warn(self, text: str) -> None:
        self._clear_progress()
        self.console.print(Text(printable(text), "red"))

    def progress(self, share: float) -> None:
        self._clear_progress()
        self.console.print(Text(f"Reading the script so far... {share:.0%}", "dim"), end="")
        self._reading = True
        self._keyboard.poll()

    def _clear_progress(self) -> None:
        if self._reading:
            self.console.control(_ERASE)
            self._reading = False
