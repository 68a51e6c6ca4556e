"""Ranks the takes of a line: by the network's own probabilities, less a charge for each plain fault."""

import re
from collections.abc import Sequence

from data.cast import fold
from data.script import Line
from engine.conversation import Entry, words_of
from engine.names import Names
from engine.takes import Take

FAULT = 10.0
NEARLY = 0.5  # share of their distinct words that two lines have in common
LOOK_BACK = 40  # lines

KIN = re.compile(r"(?:^|[,.!?] )(?:dad|daddy|mom|son|boy|honey|sweetie|homie)(?:[,.!?]|$)", re.IGNORECASE)


def merit(take: Take) -> float:
    topic, voice = (sum(take.gains.get(name, ())) for name in ("topic", "voice"))
    fluency = sum(take.chances) / max(1, len(take.chances))
    return min(topic, 8.0) + 0.5 * min(voice, 6.0) + 2 * fluency


class Critic:
    """Counts the faults that a reader would notice in a line, given the lines before it."""

    def __init__(self, recent: Sequence[Entry], names: Names) -> None:
        self.names = names
        self.last = recent[-1].line if recent else Line("prose", "")
        self.earlier = [set(entry.words.split()) for entry in recent[-LOOK_BACK:]]

    def faults(self, line: Line, take: Take) -> int:
        words = words_of(re.sub(r"\(.*?\)", "", line.text))
        distinct = set(words)
        found = [
            take.cut_short,
            any(len(distinct & other) >= NEARLY * len(distinct | other) for other in self.earlier),
        ]
        if line.speaker:
            found += [
                len(words) < 3,
                bool(self.earlier) and len(distinct & self.earlier[-1]) > 0.55 * len(distinct),
                self._says_own_name(line.speaker, take.text),
                self._mistakes_the_user(line.speaker, take.text),
                not take.brief.seed and line.text[:1].islower(),
                line.text.count("(") != line.text.count(")") or line.text.count('"') % 2 == 1,
            ]
        return sum(found)

    def _says_own_name(self, speaker: str, text: str) -> bool:
        own = {fold(speaker), *self.names.cast.short_names.get(speaker, ())}
        return any(word.partition("'")[0] in own for word in words_of(text))

    def _mistakes_the_user(self, speaker: str, text: str) -> bool:
        """Someone who answers a stranger does not call them Marge, or Dad."""
        if not self.last.speaker or self.last.speaker in self.names.cast.members:
            return False
        return bool(
            KIN.search(text) or self.names.addressed(text, by=speaker) not in (None, self.last.speaker)
        )


def rank(lines: Sequence[Line], takes: Sequence[Take], recent: Sequence[Entry], names: Names) -> list[Line]:
    """The distinct lines, best first."""
    if len(lines) == 1:
        return list(lines)
    critic = Critic(recent, names)
    scores = {
        line: merit(take) - FAULT * critic.faults(line, take) for line, take in zip(lines, takes, strict=True)
    }
    return sorted(scores, key=scores.__getitem__, reverse=True)
