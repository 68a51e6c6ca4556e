"""A script's text on disk, and its split into what is learned and what is held out."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from data.problem import Problem

LEAST_BYTES = 500
HELD_OUT_SHARE, HELD_OUT_BYTES = 0.1, 16_000  # whichever is less
CHUNK = 32_000  # bytes; the tokenizer is slower on longer pieces

Text = bytes | mmap.mmap
Span = tuple[int, int]


def write_text(chunks: Iterable[str], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(chunk.encode(errors="replace") for chunk in chunks)


@contextmanager
def mapped(path: Path) -> Iterator[Text]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        yield text


def read_pieces(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="\n") as file:
        while piece := file.read(CHUNK):
            yield piece + file.readline(CHUNK)


def require_enough(size: int) -> None:
    if size < LEAST_BYTES:
        raise Problem(
            f"There are only {size} bytes of text to learn; training needs at least {LEAST_BYTES}, "
            "and does well from about 20,000."
        )


def choose_held_out(text: Text) -> bytes:
    """One passage from the middle, since the ends of a file are often front and back matter."""
    size = min(int(len(text) * HELD_OUT_SHARE), HELD_OUT_BYTES)
    start = _boundary(text, len(text) // 2, size)
    return text[start : _boundary(text, start + size, size)]


def spans_without(text: Text, held_out: bytes) -> list[Span]:
    """The text around every copy of the held-out passage, or around one if the text is little but copies."""
    spans, start = [], 0
    while (found := text.find(held_out, start)) >= 0:
        spans.append((start, found))
        start = found + len(held_out)
    if len(spans) > 1 and 2 * len(spans) * len(held_out) > len(text):
        spans, start = spans[:1], spans[0][1] + len(held_out)
    return [*spans, (start, len(text))]


def pieces(text: Text, spans: Iterable[Span]) -> Iterator[Span]:
    """The spans in short pieces that end with a line where they can."""
    for start, end in spans:
        while start < end:
            stop = min(end, _boundary(text, start + CHUNK, CHUNK))
            yield start, stop
            start = stop


def excerpt(text: Text, spans: Iterable[Span], size: int) -> str:
    """About `size` bytes, taken evenly."""
    found = list(pieces(text, spans))
    return b"".join(text[start:end] for start, end in found[:: 1 + len(text) // size]).decode()


def _boundary(text: Text, place: int, reach: int) -> int:
    """The next start of a line, or failing that of a character."""
    if (newline := text.find(b"\n", place, place + reach)) >= 0:
        return newline + 1
    while place < len(text) and text[place] & 0xC0 == 0x80:
        place += 1
    return min(place, len(text))


def join_texts(first: Path, second: Path, target: Path) -> None:
    """Writes one after the other, or only the one that already holds the other."""
    with mapped(first) as old, mapped(second) as new, target.open("wb") as file:
        parts: list[Text] = (
            [old] if old.find(new) >= 0 else [new] if new.find(old) >= 0 else [old, b"\n", new]
        )
        file.writelines(parts)
