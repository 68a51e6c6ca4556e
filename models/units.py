"""How the classic recipes cut a text into words or characters, and how they make a line readable again."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

# Anything but spaces and punctuation. `\w` would cut Hindi and Thai words at their vowel signs.
LETTER = r"[^\s!-/:-@\[-`{-~¡«»¿\u2010-\u205e\u3001-\u3011！（），：；？]"
WORD = rf"'?{LETTER}+(?:(?:['-]|(?<=\d)[.,](?=\d)){LETTER}+)*'?"
LABEL = re.compile(r"^[^\s:\[(][^\s:]*(?: [^\s:]+){0,5}:(?!\S)", re.MULTILINE)
DIRECTION = re.compile(r"\([^()\n]*\)")
OPENERS, CLOSERS = "([“«¿¡$#", ".,!?;:)]”»…%"

_STRAIGHT = str.maketrans("‘’", "''")
_RUN = re.compile(f"{LETTER}+")
_GAP = re.compile(rf"(?:(?!{LETTER}).)+")
_STOP = r"[.!?。！？](?=[\"”)]*(?!\S))"


@dataclass(frozen=True)
class Units:
    lower: bool = True
    punctuation: Literal["all", "none", "sentence-ends"] = "all"
    drop: Iterable[str] = ()  # words, in lower case

    @cached_property
    def dropped(self) -> frozenset[str]:
        return frozenset(self.drop)

    def split(self, text: str) -> list[str]:
        raise NotImplementedError

    def plain(self, units: Iterable[str]) -> str:
        """Units as a text that tells no more than they do."""
        raise NotImplementedError

    def piece(self, unit: str) -> str:
        """What a model writes for the unit in mid-line."""
        return unit

    def readable(self, seed: str, written: str) -> str:
        raise NotImplementedError

    def is_label(self, unit: str) -> bool:
        return False


@dataclass(frozen=True)
class Characters(Units):
    def split(self, text: str) -> list[str]:
        text = text.lower() if self.lower else text
        if self.dropped:
            text = _RUN.sub(lambda word: "" if word[0].lower() in self.dropped else word[0], text)
        if self.punctuation != "all":  # a space ends each word, and so it stands for a label's colon too
            text = _GAP.sub(" ", text).lstrip(" ").replace(" \n", "\n").replace("\n ", "\n")
        return list(text)

    def plain(self, units: Iterable[str]) -> str:
        return "".join(units)

    def readable(self, seed: str, written: str) -> str:
        """A seed that ends in a dropped word leaves the model between words."""
        if self.punctuation == "all" or not seed:
            return seed + written
        if seed.endswith(" "):
            return seed + written.lstrip()
        in_a_word = self.split(seed)[-1:] not in ([], [" "])
        return seed + (written if in_a_word else f" {written.lstrip()}")


@dataclass(frozen=True)
class Words(Units):
    labels: bool = False  # whether `Homer Simpson:` at the start of a line is one unit, `homer_simpson:`
    shouts: bool = False  # whether (DIRECTIONS) are in capitals
    capitals: Mapping[str, str] = field(default_factory=dict)  # the usual spelling, if it is not lower case

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        marks = {"all": [r"--|\.\.\.|\S"], "sentence-ends": [_STOP], "none": []}[self.punctuation]
        labels = [r"^[^\s:\[(][^\s:]*:(?!\S)"] if self.labels else []
        return re.compile("|".join([*labels, "\n", WORD, *marks]), re.MULTILINE)

    def split(self, text: str) -> list[str]:
        text = (text.lower() if self.lower else text).translate(_STRAIGHT)
        if self.labels:
            text = LABEL.sub(lambda label: label[0].replace(" ", "_"), text)
        units = self._pattern.findall(text)
        if self.dropped:
            units = [unit for unit in units if unit.lower() not in self.dropped]
        if self.punctuation != "sentence-ends":
            return units
        units = ["." if unit in "!?。！？" else unit for unit in units]
        return [
            u for u, after in zip(units, [*units[1:], ""], strict=False) if u + after not in (".\n", "..")
        ]

    def plain(self, units: Iterable[str]) -> str:
        text = "".join(unit if unit[0] in f"\n{CLOSERS}" else f" {unit}" for unit in units)
        return text.replace("\n ", "\n").lstrip(" ")

    def piece(self, unit: str) -> str:
        if self.is_label(unit):
            return ""
        return unit if unit[0] in f"\n{CLOSERS}" else f" {self.capitals.get(unit, unit)}"

    def readable(self, seed: str, written: str) -> str:
        line = seed
        for space, word in re.findall(r"( *)([^ ]+)", written):
            if self.shouts and line.rfind("(") > line.rfind(")"):
                word = word.upper()
            elif self.lower and _starts_sentence(line):
                word = _RUN.sub(lambda first: first[0][0].title() + first[0][1:], word, count=1)
            at_quote = line.count('"') % 2 and '"' in (line[-1], word[0])
            line += word if at_quote or line[-1:] in f" {OPENERS}" else space + word
        return line

    def is_label(self, unit: str) -> bool:
        return len(unit) > 1 and unit.endswith(":")


def _starts_sentence(line: str) -> bool:
    before = DIRECTION.sub("", line[-200:]).rstrip(f' "”{OPENERS}')
    return not before or (before[-1] in ".!?" and not before.endswith("..."))
