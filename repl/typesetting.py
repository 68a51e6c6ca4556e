"""Lays a line out for a terminal a word at a time: its colours, and wrapping with a hanging indent."""

import re
import zlib
from collections.abc import Iterator, Mapping

from rich.cells import cell_len, chop_cells
from rich.text import Text

from data.script import Line, printable

INDENT = 4
# Mid-tones, which read on dark and light backgrounds. The cast takes them in order of lines spoken.
COLOURS = (178, 33, 208, 204, 35, 37, 135, 70, 69, 170, 160, 137, 31, 166, 99, 106, 175, 73)

_WORD = re.compile(r"\s*(?:[\u3040-\u30ff\u3400-\u9fff][，。！？、]*|[^\s\u3040-\u30ff\u3400-\u9fff]+)")


def colour_of(name: str, cast: Mapping[str, int]) -> str:
    number = list(cast).index(name) if name in cast else zlib.crc32(name.encode())
    return f"color({COLOURS[number % len(COLOURS)]})"


def styled_words(line: Line, cast: Mapping[str, int]) -> Iterator[tuple[Text, int]]:
    """Each word with the space before it, and how much of the line's text has been shown by then."""
    plain = printable(str(line))
    styled = Text(plain)
    if line.kind == "scene":
        styled.stylize("bold underline")
    else:
        styled.highlight_regex(r"\([^()]*\)?", "italic dim")
    if line.speaker:
        styled.stylize(f"bold {colour_of(line.speaker, cast)}", 0, len(line.speaker) + 1)
    for word in _WORD.finditer(plain):
        yield styled[word.start() : word.end()], word.end() - (len(plain) - len(line.text))


def wrap(word: Text, column: int, width: int) -> tuple[Text, int]:
    """What to print so that the word fits, and the column after it. The last column stays empty."""
    if column + word.cell_len < width:
        return word, column + word.cell_len
    indent = min(INDENT, width // 4)
    word, placed = word[len(word) - len(word.plain.lstrip()) :], Text()
    for part in chop_cells(word.plain, max(2, width - 1 - indent)):
        start = indent if column else 0
        placed += Text("\n" + " " * start if column else "") + word[: len(part)]
        word, column = word[len(part) :], start + cell_len(part)
    return placed, column
