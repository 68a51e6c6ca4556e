"""Tables in binary files: spreadsheets and Parquet."""

import io
import zipfile
from collections.abc import Iterator
from itertools import chain

from data.limits import MB, MOST_BYTES
from data.problem import Problem
from data.readers import records, table
from data.source import Row, Source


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
            source.check_whole(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.height:
                    yield ([*row] for row in sheet.iter_rows())
    except (CalamineError, zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise Problem(f"{source.name} is not a sound spreadsheet: {error}.") from error


def read_parquet(source: Source) -> Iterator[Row]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise Problem(
            "Parquet needs pyarrow; install simpsons-repl[parquet], or save the table as CSV."
        ) from None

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
        raise Problem(f"{source.name} is not a sound Parquet file: {str(error).rstrip('.')}.") from error
