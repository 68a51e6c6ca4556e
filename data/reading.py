"""Files to one script."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from data.files import read_text
from data.script import Line

_SPEECH = re.compile(r"^([^:\n\[(]{1,40}): (.*)", re.M)


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    speaker_column: str | None = None
    text_column: str | None = None
    scene_column: str | None = None
    episode_column: str | None = None
    order_column: str | None = None


@dataclass(frozen=True)
class Script:
    format: str
    speakers: dict[str, int]
    places: dict[str, int]
    skipped: dict[str, int]
    _text: str

    def lines(self) -> Iterator[Line]:
        for line in filter(None, self._text.split("\n")):
            if self.speakers and (speech := _SPEECH.match(line)):
                yield Line("speech", speech[2], speech[1])
            elif line[0] + line[-1] == "[]":
                yield Line("scene", line[1:-1])
            else:
                yield Line("prose", line)

    def chunks(self) -> Iterator[str]:
        start = 0
        while start < len(self._text):
            end = self._text.find("\n", start + 2**20) + 1 or len(self._text)
            yield self._text[start:end]
            start = end


def read_script(paths: Sequence[Path], options: ReadOptions = ReadOptions()) -> Script:  # noqa: B008
    text = "\n".join(read_text(path, options.encoding) for path in paths)
    if options.format == "raw":
        return Script("raw", {}, {}, {}, text)
    speakers = Counter(speech[1] for speech in _SPEECH.finditer(text))
    if 2 * speakers.total() < text.count("\n"):
        return Script("prose", {}, {}, {}, text)
    places = Counter(re.findall(r"^\[(.*)\]$", text, re.M))
    return Script("transcript", dict(speakers.most_common()), dict(places.most_common()), {}, text)
