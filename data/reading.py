"""Files, folders and archives of any known format to one script."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from data.archives import Walk
from data.assembly import Assembly
from data.files import NotText, decode, unreadable
from data.formats import find_format, named_format, read_rows
from data.options import ReadOptions
from data.problem import Problem
from data.source import Source
from data.spool import Script

__all__ = ["ReadOptions", "Script", "read_script"]


def read_script(paths: Sequence[Path], options: ReadOptions = ReadOptions()) -> Script:  # noqa: B008
    """The script of all the paths, in their order, with a break between files."""
    forced = named_format(options.format) if options.format else None
    assembly = Assembly()
    walk = Walk(options, assembly.skipped)
    formats: Counter[str] = Counter()
    for path in paths:
        for source, named in walk.sources(path):
            try:
                formats[_read(source, forced, assembly)] += source.size
            except NotText:
                if named:
                    raise
                assembly.skipped["files that are not text"] += 1
            except OSError as error:
                raise unreadable(source.name, error) from error
    if assembly.empty:
        names = ", ".join(map(str, paths[:3]))
        passed = ", ".join(f"{reason} ({count:,})" for reason, count in (+assembly.skipped).items())
        state = f"has only {passed}" if passed else "has no lines of text" if walk.size else "is empty"
        raise Problem(f"{names} {state}, so there is nothing to read.")
    return assembly.script(", ".join(name for name, size in formats.most_common() if size))


def _read(source: Source, forced: str | None, assembly: Assembly) -> str:
    name = forced or find_format(source)
    if name == "raw":
        assembly.add_raw(decode(source.file, source.name, source.encoding))
    elif source.size:
        assembly.add(read_rows(source, name))
    return name
