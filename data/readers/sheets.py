"""Tables in binary files: spreadsheets and Parquet."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from itertools import chain

from data.archives import DAMAGE
from data.limits import MB, MOST_BYTES, MOST_CELLS
from data.problem import Problem
from data.readers import records, table
from data.source import Row, Source

_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')


def read_workbook(source: Source) -> Iterator[Row]:
    """Every sheet whose columns are clear, so that a sheet of notes is passed over."""
    problems, read = [], False
    for sheet in _sheets(source):
        rows = table.rows(([*map(table.cell, row)] for row in sheet), source)
        try:
            first = next(rows, None)
        except Problem as problem:
            problems.append(problem)
            continue
        if first:
            read = True
            yield from chain([first], rows)
    if problems and not read:
        raise problems[0]
    source.skipped["sheets with no text column"] += len(problems)


def _sheets(source: Source) -> Iterator[Iterator[list[object]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    source.check_whole(source.size)
    source.file.seek(0)
    file = io.BytesIO(source.file.read())
    try:
        if zipfile.is_zipfile(file):
            _check_size(zipfile.ZipFile(file), source)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.height:
                    yield ([*row] for row in sheet.iter_rows())
    except (CalamineError, *DAMAGE) as error:
        raise Problem(f"{source.name} is not a sound spreadsheet: {error}.") from error


def _check_size(archive: zipfile.ZipFile, source: Source) -> None:
    """calamine lays out every cell up to the farthest one in use, and aborts if memory runs out."""
    source.check_whole(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        with archive.open(name) as member:
            declared = _area(_DIMENSION.findall(member.read(2000)))
        if declared > MOST_CELLS and _area(_FILLED_CELL.findall(archive.read(name))) > MOST_CELLS:
            raise Problem(
                f"A sheet of {source.name} spans more than {MOST_CELLS:,} cells, the limit; "
                "delete any stray cell far from the table."
            )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    columns = (reduce(lambda n, letter: 26 * n + letter - 64, letters, 0) for letters, _ in cells)
    return max(columns, default=0) * max((int(row) for _, row in cells), default=0)


def read_parquet(source: Source) -> Iterator[Row]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise Problem("Parquet needs pyarrow; run `pip install pyarrow`, or save the table as CSV.") from None

    def batches() -> Iterator[object]:
        file, size = parquet.ParquetFile(source.file), 0
        for batch in file.iter_batches(batch_size=512):
            size += batch.nbytes
            if size > MOST_BYTES:
                raise Problem(f"{source.name} goes past the limit of {MOST_BYTES // MB:,} MB unpacked.")
            yield from batch.to_pylist()

    try:
        yield from records.rows(batches(), source)
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise Problem(f"{source.name} is damaged, or is not a Parquet file.") from error
