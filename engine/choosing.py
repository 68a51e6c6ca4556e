"""Ranks the takes of a line: by the network's own probabilities, less a charge for each plain fault.

Scores are in nats. The weights were chosen on the tuning prompts of the benchmark, and by reading.
"""

import re
from collections import Counter
from collections.abc import Sequence

from data.script import Line
from engine.conversation import Entry, words_of
from engine.names import Names
from engine.takes import Take

FAULT, TIC, ECHO = 10.0, 3.0, 1.0
NEARLY = 0.5  # share of their distinct words that two lines have in common
LOOK_BACK, ECHO_BACK, TIC_BACK = 40, 8, 4  # lines

KIN = re.compile(
    r"(?:^|[,.!?] |\b(?:but|hi|hey|oh|no|yes|huh) )"
    r"(?:dad|daddy|mom|son|boy|honey|sweetie|homie|lis)(?:[,.!?]|$)",
    re.IGNORECASE,
)
NAME = re.compile(r"\b(?:Mom|Dad)\b|(?<=[\w,] )[A-Z][a-z]{2,}|^[A-Z][a-z]{2,}(?=,)")
_CALLED = re.compile(r", (?:Mrs?\. )?([A-Z][a-z]+)(?:[,.!?]|$)")
_DIRECTION = re.compile(r"\(.*?\)")


def merit(take: Take) -> float:
    """Each part has a cap: past it the longest take would win, or the blandest.

    An answer has to make sense above all. A scene whose lines all cling to the last would never move on.
    """
    topic, voice = (sum(take.gains.get(name, ())) for name in ("topic", "voice"))
    fluency = sum(take.chances) / max(1, len(take.chances))
    if take.brief.answers_user:
        return min(topic, 12.0) + min(voice, 7.0) + 4 * min(fluency, -1.5) - 0.1 * len(take.chances)
    return min(topic, 5.0) + 0.3 * min(voice, 4.0) + 3 * min(fluency, -2.1)


class Critic:
    """Finds what a reader would object to in a line, given the lines before it."""

    def __init__(self, recent: Sequence[Entry], names: Names) -> None:
        self.names = names
        self.last = recent[-1].line if recent else Line("prose", "")
        self.earlier = [set(entry.words.split()) for entry in recent[-LOOK_BACK:]]
        self.runs = {run for entry in recent[-ECHO_BACK:] for run in _runs(entry.words.split())}
        self.users = {
            word for entry in recent[-LOOK_BACK:] if entry.by == "user" for word in entry.words.split()
        }
        written = [entry for entry in recent[-ECHO_BACK:] if entry.by == "model"]
        self.worn = Counter(word for entry in written for word in set(entry.words.split()) - self.users)
        self.tics = {tic for entry in written[-TIC_BACK:] for tic in self._tics(entry.line.text)}

    def charge(self, line: Line, take: Take) -> float:
        words = words_of(_DIRECTION.sub("", line.text))
        tics = len(self.tics & self._tics(take.text)) + 0.5 * take.text.count("(") if line.speaker else 0
        return FAULT * self._faults(line, take, set(words)) + TIC * tics + ECHO * self._echoes(words)

    def _faults(self, line: Line, take: Take, words: set[str]) -> int:
        faults = [
            take.cut_short,
            any(len(words & other) >= NEARLY * len(words | other) for other in self.earlier),
        ]
        if line.speaker:
            faults += [
                len(words) < 3 or len(words_of(take.text)) < 2,
                bool(self.earlier) and len(words & self.earlier[-1]) > 0.55 * len(words),
                self._mistakes_the_user(line.speaker, take.text),
                not take.brief.seed and line.text[:1].islower(),
                take.text.count("(") > 1 or line.text.count("(") != line.text.count(")"),
                line.text.count('"') % 2 == 1,
            ]
        return sum(faults)

    def _echoes(self, words: list[str]) -> float:
        """Runs of three words from the last few lines, words said again, and words worn out there."""
        counts = Counter(words)
        again = sum(max(0, count - (1 if len(word) > 3 else 2)) for word, count in counts.items())
        worn = sum(self.worn[word] for word in counts if len(word) > 3)
        return len(self.runs & _runs(words)) + again + 0.5 * worn

    def _tics(self, text: str) -> set[str]:
        """What is fine once and tiresome in every line: a name, a first word, a direction."""
        names = {name.lower() for name in NAME.findall(text)} - self.users
        return names | {f"^{word}" for word in words_of(text)[:1] if word != "i"} | ({"("} & set(text))

    def _mistakes_the_user(self, speaker: str, text: str) -> bool:
        """Someone who answers a stranger does not call them Marge, Dad or Reverend."""
        if not self.last.speaker or self.last.speaker in self.names.cast.members:
            return False
        called = (
            {name.lower() for name in _CALLED.findall(text)} - self.users - set(words_of(self.last.speaker))
        )
        return bool(
            called or KIN.search(text) or self.names.addressed(text, speaker) not in (None, self.last.speaker)
        )


def rank(lines: Sequence[Line], takes: Sequence[Take], recent: Sequence[Entry], names: Names) -> list[Line]:
    """The distinct lines, best first."""
    if len(lines) == 1:
        return list(lines)
    critic = Critic(recent, names)
    pairs = zip(lines, takes, strict=True)
    scores = {line: merit(take) - critic.charge(line, take) for line, take in pairs}
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _runs(words: list[str]) -> set[tuple[str, str, str]]:
    return set(zip(words, words[1:], words[2:], strict=False))
