"""Bytes to text, a block at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from data.limits import MB, MOST_LINE_CHARS
from data.problem import Problem

BLOCK = MB // 16  # small enough to stay in the cache through several passes
MOST_TEXT_BYTES = 16 * MB

_C1 = re.compile(r"[\x80-\x9f]")
_NOT_TEXT = re.compile(r"[\x00-\x06\x0e-\x19]")


class NotText(Problem):
    """A binary file. In a folder or an archive it is passed over."""


def read_text(path: Path, encoding: str | None = None) -> str:
    """One text file, decoded, with \\n for line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_TEXT_BYTES + 1)
    except OSError as error:
        raise unreadable(path, error) from error
    if len(data) > MOST_TEXT_BYTES:
        raise Problem(f"{path} is larger than {MOST_TEXT_BYTES // MB} MB, the limit for one text.")
    copy, name = io.BytesIO(data), str(path)
    return "".join(map(mend, decode(copy, name, encoding or find_encoding(copy, name))))


def unreadable(path: object, error: OSError) -> Problem:
    if isinstance(error, FileNotFoundError):
        return Problem(f"There is no file or folder called {path}.")
    return Problem(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.")


def find_encoding(file: IO[bytes], name: str) -> str:
    """The encoding of the first block that is more than ASCII."""
    file.seek(0)
    blocks = iter(partial(file.read, BLOCK), b"")
    sample = next((block for block in blocks if b"\0" in block or not block.isascii()), None)
    if sample is None:
        return "utf_8"
    if len(sample) == BLOCK:  # end it at a character's end
        sample += file.read(BLOCK // 4)
        sample = sample.rstrip(bytes(range(128, 256)))
        sample += b" " * (len(sample) % 2)
    if b"\0" not in sample and sample.decode(errors="ignore").encode() == sample:
        return "utf_8"  # the library ranks cp1252 above sound UTF-8 that holds C1 code points

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False).best()
    if best is not None:
        return best.encoding
    if b"\0" in sample:
        raise NotText(f"{name} is a binary file, not text.")
    raise Problem(f"{name} is not text in UTF-8, UTF-16 or cp1252; if it is text, give its --encoding.")


def decode(file: IO[bytes], name: str, encoding: str, longest: int = MOST_LINE_CHARS) -> Iterator[str]:
    """The file's exact text, less a byte-order mark, in pieces that end at a line end."""
    try:
        "".encode(encoding)  # refuses codecs that are not for text, such as zip
        decoder = codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise Problem(f"'{encoding}' is not an encoding; try utf-8, cp1251, gbk or shift_jis.") from None
    held: list[str] = []
    position = waiting = 0
    while True:
        file.seek(position)
        block = file.read(BLOCK)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            where = position + getattr(error, "start", 0)
            raise Problem(f"{name} is not {encoding} near byte {where:,}; give its --encoding.") from error
        if position == 0:
            text = text.removeprefix("\ufeff")
            if len(_NOT_TEXT.findall(text, 0, 4096)) > min(len(text), 4096) / 50:
                raise NotText(f"{name} is a binary file, not text.")
        position += len(block)
        end = (text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1) if block else 0
        if (end or not block) and (piece := "".join([*held, text[:end] if block else text])):
            yield piece
            held, waiting = [], 0
        if not block:
            return
        held.append(text[end:])
        waiting += len(text) - end
        if waiting > longest:
            raise Problem(f"{name} has a line of more than {longest // MB} MB, the limit; break it up.")


def mend(text: str) -> str:
    """With \\n for every line end, and the punctuation that old Windows text left in the C1 range."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii() or b"\xc2" not in text.encode(errors="ignore"):  # far quicker than the pattern
        return text
    return _C1.sub(lambda c1: c1[0].encode("latin_1").decode("cp1252", "ignore"), text)
