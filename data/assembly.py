"""Any reader's rows to one script: tidy lines, directions in parentheses, one spelling for each speaker."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from data.files import BLOCK
from data.headings import RULE, heading
from data.limits import MB, MOST_NAMES
from data.names import LONGEST_LABEL, as_name, name_doubt, spellings, split_label
from data.problem import Problem
from data.script import printable
from data.source import ACTION, BREAK, PROSE, SCENE, Row
from data.spool import Script, Spool


class Assembly:
    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self.empty = True
        self._blocks = Spool()
        self._names: Counter[str] = Counter()
        self._places: Counter[str] = Counter()
        self._known: dict[str, str] = {}  # label to name, where it holds no direction
        self._labels: list[str] = []
        self._texts: list[str] = []
        self._size = 0

    def add(self, rows: Iterable[Row]) -> None:
        """One file's rows. This loop sees every line of every format, so it keeps its work in locals."""
        labels, texts, known, size = self._labels, self._texts, self._known, self._size
        broken, started = False, not self.empty
        for label, text in chain([(BREAK, "")], rows):
            text = text.strip()
            if "  " in text or not text.isprintable():
                text = _tidy(text)
            if label == BREAK:
                broken = started
                continue
            if label and "[" in text:
                text = text.replace("[", "(").replace("]", ")")
            if (name := known.get(label)) is None:
                name, text = self._other(label, text)
            if not text:
                if name not in (PROSE, SCENE):
                    self.skipped["speeches with no words"] += 1
                continue
            if broken:
                labels.append(BREAK)
                texts.append("")
            broken, started = False, True
            labels.append(name)
            texts.append(text)
            size += len(text) + len(name) + 3
            if size > MB:
                self._flush()
                size = 0
        self._size, self.empty = size, not started

    def add_raw(self, pieces: Iterable[str]) -> None:
        held = [] if self.empty else ["\n"]
        for piece in pieces:
            self.empty = self.empty and piece.isspace()
            held.append(piece)
            if len(held) >= MB // BLOCK:
                self._blocks.add(([], "".join(held)))
                held = []
        if held:
            self._blocks.add(([], "".join(held)))

    def script(self, format: str) -> Script:
        self._flush()
        counts = {name: count for name, count in self._names.items() if name not in (PROSE, SCENE, BREAK)}
        chosen = spellings(counts)
        speakers: Counter[str] = Counter()
        for name, count in counts.items():
            speakers[chosen[name]] += count
        tallies = (dict((+tally).most_common()) for tally in (speakers, self._places, self.skipped))
        return Script(format, next(tallies), next(tallies), next(tallies), self._blocks, chosen)

    def _other(self, label: str, text: str) -> Row:
        """A row that is not a speech under a label seen before."""
        if label == PROSE:
            return PROSE, f"({text[1:-1]})" if text[:1] + text[-1:] == "[]" else text
        if label == ACTION:
            return PROSE, f"({text})" if _misleads(text) else text
        if label == SCENE:
            self._places[text] += bool(text)
            return SCENE, text and f"[{text}]"
        name, direction = split_label(label)
        name = as_name(name)
        if not name:
            return self._other(ACTION, (direction + text).rstrip())
        if not direction:
            self._known[label] = name
        return name, (direction + text).rstrip()

    def _flush(self) -> None:
        if max(len(self._known), len(self._names), len(self._places)) > MOST_NAMES:
            raise Problem(
                f"There are more than {MOST_NAMES:,} different speakers or places, the limit; "
                "check the columns, or use --format prose."
            )
        if self._labels:
            self._names.update(self._labels)
            self._blocks.add((self._labels, "\n".join(self._texts)))
            self._labels.clear()
            self._texts.clear()


def _tidy(text: str) -> str:
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(printable(text).split())


def _misleads(action: str) -> bool:
    """Whether a line of action would be read back as a speech or a scene."""
    label, colon, _ = action[:LONGEST_LABEL].partition(":")
    return bool((colon and name_doubt(label) <= 3) or heading(action) or RULE.match(action))
