"""CSV and TSV, with any usual separator. A row with unbalanced quotes costs only itself."""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice

from data.limits import MOST_LINE_CHARS
from data.options import ReadOptions
from data.problem import Problem
from data.readers import table
from data.readers.columns import TITLE_ROWS, Cells, find_columns, is_header
from data.source import Row, Source

_SEPARATORS = ",\t;|"


def header_separator(head: list[str], options: ReadOptions) -> str | None:
    """The separator under which one of the first lines is a known header."""
    for line in head[:TITLE_ROWS]:
        for separator in _SEPARATORS:
            cells = line.split(separator)
            if len(cells) > 1 and is_header(cells, options) and max(map(len, cells)) < 60:
                return separator
    return None


def read(source: Source) -> Iterator[Row]:
    csv.field_size_limit(MOST_LINE_CHARS)
    head = source.head[: table.SAMPLE_ROWS]
    separator = header_separator(head, source.options) or max(
        _SEPARATORS, key=lambda one: _evenness(head, one)
    )
    sample = list(csv.reader((line + "\n" for line in head), delimiter=separator, skipinitialspace=True))
    if not any(map(any, sample)):
        return iter(())
    columns = find_columns(sample, source.options, source.name)
    first = columns.header or sample[columns.start]
    cells = _cells(source, separator, len(first), columns.text, columns.start - bool(columns.header))
    return table.rows(cells, source)


def _evenness(head: list[str], separator: str) -> int:
    """How many lines have the commonest count of cells, if that is more than one."""
    widths = Counter(len(row) for row in csv.reader(head, delimiter=separator) if len(row) > 1)
    return max(widths.values(), default=0)


def _cells(source: Source, separator: str, width: int, text: int, titles: int) -> Iterator[Cells]:
    """Rows of `width` cells. After a broken row, reading starts again at the line below its first."""
    lines = islice(source.lines(), titles, None)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, None)) is not None:
            taken.append(line)
            yield line + "\n"

    reread = 0
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True):
                if len(cells) == width and (len(taken) == 1 or not _ran_on(taken, separator, width)):
                    yield cells
                elif len(taken) > 1 and (len(cells) <= width or any(cells[width:])):
                    break
                elif fitted := _fitted(cells, taken[0], separator, width, text):
                    yield fitted
                elif any(map(str.strip, cells)):
                    break
                taken.clear()
            else:
                return
        except csv.Error:
            if mended := _mended(taken[0], separator, width):
                yield mended
                source.skipped["broken rows"] -= 1
        source.skipped["broken rows"] += taken[0].strip() != '"'
        reread += sum(map(len, taken[1:]))
        if reread > 5 * source.size + 10**6:
            raise Problem(f"The quotes in {source.name} are too unbalanced to tell its rows apart.")
        again.extendleft(reversed(taken[1:]))
        taken.clear()


def _ran_on(lines: list[str], separator: str, width: int) -> bool:
    """Whether a row of several lines has swallowed a whole row, as it can when two quotes are unbalanced."""
    numbered = lines[0].partition(separator)[0].isdigit()
    return numbered and any(
        line.partition(separator)[0].isdigit() and line.count(separator) >= width - 1 > 1
        for line in lines[1:]
    )


def _fitted(cells: list[str], line: str, separator: str, width: int, text: int) -> list[str] | None:
    """A row of another length, if its meaning is plain."""
    if len(cells) < width:
        return (
            [*cells, *[""] * (width - len(cells))]
            if len(cells) > text and line.count('"') % 2 == 0 and not _swallowed(cells, separator, width)
            else None
        )
    if not any(map(str.strip, cells[width:])):
        return cells[:width]
    if text == width - 1 and '"' not in separator.join(line.split(separator)[:text]):
        return line.split(separator, text)  # typed by hand, with no quotes around the last cell
    return None


def _swallowed(cells: list[str], separator: str, width: int) -> bool:
    return sum(cell.count(separator) + 1 for cell in cells) >= width


def _mended(line: str, separator: str, width: int) -> list[str] | None:
    """A whole row whose quotes are part of its text, as in a TSV file or in `"Say "no" to it"`."""
    cells = line.split(separator)
    if len(cells) == width and (separator == "\t" or line.count('"') % 2 == 0):
        return [cell[1:-1] if cell.count('"') > 2 and cell[0] == cell[-1] == '"' else cell for cell in cells]
    return None
