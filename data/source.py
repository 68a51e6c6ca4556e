"""One opened file as a reader sees it, and the rows that a reader gives back."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import IO

from data.files import BLOCK, decode, find_encoding, mend
from data.gutenberg import without_gutenberg
from data.limits import MB, MOST_WHOLE_BYTES
from data.options import ReadOptions
from data.problem import Problem

# A row is a label and its text. The label is a speaker as the file spells it, or one of these.
Row = tuple[str, str]
PROSE = ""  # a line of a book
ACTION = "\naction"  # prose among speeches
SCENE = "\nscene"
BREAK = "\nbreak"  # between episodes, documents, stanzas, or scenes that have no heading

HEAD_LINES = 3000


@dataclass
class Source:
    name: str
    suffix: str  # in lower case, without the dot, after any .gz or .xz
    file: IO[bytes]
    size: int
    options: ReadOptions
    skipped: Counter[str]

    @cached_property
    def encoding(self) -> str:
        return self.options.encoding or find_encoding(self.file, self.name)

    @cached_property
    def head(self) -> list[str]:
        """The first lines of the body, from which a reader learns the file's habits."""
        pieces = without_gutenberg(islice(self._pieces(), MB // 2 // BLOCK), Counter())
        return [line[:1000] for line in islice(_split(pieces), HEAD_LINES)]

    def lines(self) -> Iterator[str]:
        return _split(self._pieces())

    def body(self) -> Iterator[str]:
        """The lines without Project Gutenberg's header and footer."""
        return _split(without_gutenberg(self._pieces(), self.skipped))

    def text(self) -> str:
        self.check_whole(self.size)
        return "".join(map(mend, decode(self.file, self.name, self.encoding, MOST_WHOLE_BYTES)))

    def check_whole(self, size: int) -> None:
        if size > MOST_WHOLE_BYTES:
            raise Problem(
                f"{self.name} holds more than {MOST_WHOLE_BYTES // MB} MB, the limit for its format; "
                "split it, or save it as CSV, JSON Lines or text."
            )

    def _pieces(self) -> Iterator[str]:
        return map(mend, decode(self.file, self.name, self.encoding))


def _split(pieces: Iterator[str]) -> Iterator[str]:
    return chain.from_iterable(piece.removesuffix("\n").split("\n") for piece in pieces if piece)
