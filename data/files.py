"""Files to text."""

from pathlib import Path

from charset_normalizer import from_bytes

from data.problem import Problem


def read_text(path: Path, encoding: str | None = None) -> str:
    """One text file, decoded."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}.") from error
    if encoding:
        return data.decode(encoding)
    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise Problem(f"{path} is not text in UTF-8, UTF-16 or cp1252; name its encoding with --encoding.")
    return str(best)
