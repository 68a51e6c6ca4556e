"""A script that has been read, kept in a temporary file so that its size costs no memory."""

import marshal
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import add

from data.limits import MB
from data.problem import Problem
from data.script import Line
from data.source import BREAK, PROSE, SCENE

Block = tuple[list[str], str]  # a label for each line, and their texts; raw text has no labels


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(16 * MB)  # noqa: SIM115
        self._spans: list[tuple[int, int]] = []
        weakref.finalize(self, self._file.close)

    def add(self, block: Block) -> None:
        try:
            self._spans.append((self._file.tell(), self._file.write(marshal.dumps(block))))
            self._file.flush()
        except OSError as error:
            folder = tempfile.gettempdir()
            raise Problem(
                f"Cannot keep the script in {folder}: {error.strerror}; make room there."
            ) from error

    def __iter__(self) -> Iterator[Block]:
        for start, size in self._spans:
            self._file.seek(start)
            yield marshal.loads(self._file.read(size))


@dataclass(frozen=True)
class Script:
    format: str
    speakers: dict[str, int]  # name to count of speeches, most first
    places: dict[str, int]  # heading to count of scenes, most first
    skipped: dict[str, int]  # reason to count
    blocks: Spool
    spellings: Mapping[str, str]  # a block's label to the speaker's name

    def lines(self) -> Iterator[Line]:
        for labels, texts in self.blocks:
            if not labels:
                yield from (Line("prose", text) for text in texts.splitlines() if text.strip())
                continue
            for label, text in zip(labels, texts.split("\n"), strict=True):
                if label == SCENE:
                    yield Line("scene", text[1:-1])
                elif label == PROSE:
                    yield Line("prose", text)
                elif label != BREAK:
                    yield Line("speech", text, self.spellings[label])

    def chunks(self) -> Iterator[str]:
        """The script text in pieces of about 1 MB that end at a line end."""
        starts = {label: f"{name}: " for label, name in self.spellings.items()}
        starts |= dict.fromkeys([PROSE, SCENE, BREAK], "")
        for labels, texts in self.blocks:
            if labels:
                yield "\n".join(map(add, map(starts.__getitem__, labels), texts.split("\n"))) + "\n"
            else:
                yield texts
