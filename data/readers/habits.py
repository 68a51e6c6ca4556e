"""How one transcript is laid out, as its first lines show."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from data.names import LONGEST_LABEL, name_doubt, split_label

_SEPARATORS = (":", "：", "|", "\t", " - ")
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])?"
_STAMP = re.compile(
    rf"^\s*(?:[(\[]{_CLOCK}[)\]]|{_CLOCK}(?=\s))[\s-]*|^([^:]{{1,60}}?) ?[(\[]{_CLOCK}[)\]](?=:)"
)
SOUND = re.compile(r"(?:laugh\w*|applause|music|silence|pause|crosstalk|inaudible|cheer\w*|beat)$", re.I)
_ENDS = tuple(".!?…\"”')]。！？")


@dataclass(frozen=True)
class Habits:
    """How one file is laid out."""

    separator: str = ":"
    stamped: bool = False
    regulars: frozenset[str] = frozenset()  # labels that come up again
    dense: bool = False  # nearly every line is a speech, so an odd label is one too
    hanging: bool = False  # a speech goes on in indented lines
    wrapped: bool = False  # any line may go on in the next
    spaced: bool = False  # blank lines mean nothing
    asides: bool = False  # square brackets hold directions as well as scenes

    def speaker(self, line: str) -> str | None:
        label, separator, text = line.partition(self.separator)
        if not separator or len(label) > LONGEST_LABEL or (text[:1].isdigit() and label[-1:].isdigit()):
            return None
        doubt = name_doubt(label)
        if doubt == 0 or (doubt <= 3 and (self.dense or label.strip() in self.regulars)):
            return label
        return label if doubt == 1 and label.lstrip()[0].isupper() and len(label.split()) == 2 else None

    def is_direction(self, text: str) -> bool:
        """Whether words in square brackets read as an action rather than as a place."""
        first, _, rest = text.partition(" ")
        acts = rest[:1].islower() and (first in self.regulars or first.upper() in self.regulars)
        return acts or text[:1].islower() or text.endswith((".", "!")) or bool(SOUND.match(text))

    def is_bare(self, line: str) -> bool:
        """Whether a line is a name whose words are still to come."""
        return bool(self.speaker(line)) and not line.partition(self.separator)[2].strip()


def unstamped(lines: Iterable[str]) -> Iterator[str]:
    return (_STAMP.sub(r"\1", line, count=1) for line in lines)


def count_names(lines: Iterable[str]) -> tuple[str, Counter[str]]:
    """The separator that the most names come before, and those names."""
    found: dict[str, Counter[str]] = {separator: Counter() for separator in _SEPARATORS}
    for line in lines:
        for separator, labels in found.items():
            label, _, text = line.partition(separator)
            text = text.strip()
            if (
                not text
                or len(label) > LONGEST_LABEL
                or label.isdigit()
                or (label[-1:].isdigit() and text[0].isdigit())
            ):
                continue
            doubt = name_doubt(label)
            if doubt == 0 or (doubt == 1 and text[0] not in "\"“‘'«—"):  # not: Tom said: "Come in."
                labels[split_label(label)[0].casefold()] += 1
    return max(found.items(), key=lambda item: item[1].total())


def study(head: list[str]) -> Habits:
    lines = list(unstamped(head))
    separator, names = count_names(lines)
    written = {line.partition(separator)[0].strip()[:LONGEST_LABEL] for line in lines if separator in line}
    regulars = frozenset(label for label in written if names[split_label(label)[0].casefold()] > 1)
    plain = Habits(separator, regulars=regulars)
    # A letter a line: speech, bracket, other prose, or a space for a blank.
    kinds = "".join("s" if plain.speaker(line) else _kind(line.lstrip()) for line in lines)
    speeches = kinds.count("s")
    follow = [pair for pair, kind in zip(pairwise(lines), kinds[1:], strict=False) if kind in "bp"]
    cut = sum(len(a) > 30 and not a.rstrip().endswith(_ENDS) and b.lstrip()[0].islower() for a, b in follow)
    wrapped = cut > speeches / 50 and sum(len(line) > 100 for line in lines) <= len(lines) / 50
    between = len(re.findall(r"s +(?=s)", kinds))
    around_action = len(re.findall(r"s +(?=p)|p +(?=s)", kinds))
    brackets = [line.strip("[] ") for line, kind in zip(lines, kinds, strict=True) if kind == "b"]
    directions = sum(map(plain.is_direction, brackets))
    inline = sum("[" in line for line, kind in zip(lines, kinds, strict=True) if kind == "s")
    return Habits(
        separator,
        stamped=lines != head,
        regulars=regulars,
        dense=kinds.count("p") <= speeches / 10 and not wrapped,
        hanging=any(b[0].isspace() and plain.speaker(a) for a, b in follow) or any(map(plain.is_bare, lines)),
        wrapped=wrapped,
        spaced=wrapped
        or between > 2 * len(re.findall("s(?=s)", kinds)) + 1
        or around_action > speeches / 5 + 1,
        asides=inline > speeches / 50 or (2 * directions > len(brackets) and not _typed(brackets, kinds)),
    )


def _kind(text: str) -> str:
    return " " if not text else "b" if text[0] == "[" else "p"


def _typed(brackets: list[str], kinds: str) -> bool:
    """Whether these may be headings typed in a chat, such as [the moon]: a few, or one at the very start."""
    return (len(brackets) < 3 or kinds[0] == "b") and not any(text.endswith(_ENDS) for text in brackets)
