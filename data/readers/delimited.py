"""CSV and TSV, with any usual separator. A row with unbalanced quotes costs only itself."""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, islice, pairwise

from data.limits import MOST_LINE_CHARS
from data.options import ReadOptions
from data.problem import Problem
from data.readers import table
from data.readers.columns import TITLE_ROWS, Cells, find_columns, is_header
from data.source import Row, Source

_SEPARATORS = ",\t;|"


def header_separator(head: list[str], options: ReadOptions) -> str | None:
    """The separator under which one of the first lines is a known header, with a row below it."""
    for line, below in pairwise(filter(str.strip, head[: TITLE_ROWS + 5])):
        for separator in _SEPARATORS:
            cells = line.split(separator)
            named = all(len(cell) < 60 and not cell.endswith((".", "!", "?")) for cell in cells)
            if len(cells) > 1 and named and separator in below and is_header(cells, options):
                return separator
    return None


def read(source: Source) -> Iterator[Row]:
    csv.field_size_limit(MOST_LINE_CHARS)
    head = source.head[: table.SAMPLE_ROWS]
    separator = header_separator(head, source.options) or max(
        _SEPARATORS, key=lambda one: _evenness(head, one)
    )
    reader = csv.reader((line + "\n" for line in source.lines()), delimiter=separator, skipinitialspace=True)
    try:
        sample = list(islice(reader, table.SAMPLE_ROWS))
    except csv.Error as error:
        raise Problem(
            f"{source.name} has a cell that never ends; look for a stray quote near its top."
        ) from error
    if not any(map(any, sample)):
        return iter(())
    columns = find_columns(sample, source.options, source.name)
    width = len(columns.header or sample[columns.start])
    ragged = sum(0 < len(row) < width for row in sample[columns.start :]) > 1 + len(sample) / 20
    layout = _Layout(separator, width, columns.text, ragged)
    return table.rows(_cells(source, layout, columns.start - bool(columns.header)), source)


def _evenness(head: list[str], separator: str) -> int:
    """How many lines have the commonest count of cells, if that is more than one."""
    widths = Counter(len(row) for row in csv.reader(head, delimiter=separator) if len(row) > 1)
    return max(widths.values(), default=0)


@dataclass(frozen=True)
class _Layout:
    """What a sound row of one file looks like, and what can be made of the others."""

    separator: str
    width: int
    text: int
    ragged: bool  # rows leave off their empty last cells

    def ran_on(self, lines: list[str]) -> bool:
        """Whether a row of several lines swallowed a whole row, as it can when two quotes are unbalanced."""
        numbered = [line.partition(self.separator)[0].isdigit() for line in lines]
        whole = (
            line.count(self.separator) >= self.width - 1 > 1 for line in compress(lines[1:], numbered[1:])
        )
        return numbered[0] and any(whole)

    def fitted(self, cells: list[str], lines: list[str]) -> list[str] | None:
        """A row of another length, if its meaning is plain."""
        if len(cells) > self.width and not any(map(str.strip, cells[self.width :])):
            return cells[: self.width]
        if self.text < len(cells) < self.width:
            swallowed = len(lines) > 1 or lines[0].count(self.separator) >= self.width - 1
            return None if swallowed and not self.ragged else cells + [""] * (self.width - len(cells))
        typed = lines[0].split(self.separator, self.text)  # by hand, with no quotes around the last cell
        plain = len(lines) == 1 and '"' not in "".join(typed[:-1])
        return typed if plain and len(typed) == self.width else None

    def mended(self, line: str) -> list[str] | None:
        """A whole row whose quotes are part of its text, as in a TSV file or in `"Say "no" to it"`."""
        cells = line.split(self.separator)
        if len(cells) != self.width or (self.separator != "\t" and line.count('"') % 2):
            return None
        return [cell[1:-1] if cell.count('"') > 2 and cell[0] == cell[-1] == '"' else cell for cell in cells]


def _cells(source: Source, layout: _Layout, titles: int) -> Iterator[Cells]:
    """Rows of one width. After a broken row, reading starts again at the line below its first."""
    lines = islice(source.lines(), titles, None)
    separator, width = layout.separator, layout.width
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, None)) is not None:
            taken.append(line)
            yield line + "\n"

    reader, reread = None, 0
    for line in lines:
        if '"' not in line and len(cells := line.split(separator)) == width:
            yield cells  # in a third of the parser's time
            continue
        again.append(line)
        while again:
            taken.clear()
            reader = reader or csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True)
            try:
                cells = next(reader)
            except csv.Error:
                reader, row = None, layout.mended(taken[0])
                sound = False
            else:
                row = cells if len(cells) == width else layout.fitted(cells, taken)
                row = None if len(taken) > 1 and layout.ran_on(taken) else row
                sound = row is not None or not any(map(str.strip, cells))
            if row:
                yield row
            if not sound:
                source.skipped["broken rows"] += not row and taken[0].strip() != '"'
                again.extendleft(reversed(taken[1:]))
                reread += sum(map(len, taken[1:]))
                if reread > 5 * source.size + 10**6:
                    raise Problem(f"The quotes in {source.name} are too unbalanced to tell its rows apart.")
