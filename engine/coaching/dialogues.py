"""Makes dialogues with the user out of a script's own exchanges, and facts that are asked about later.

A dialogue is a list of spans, each with the weight at which it is taught. Text of weight 0 is only read.
"""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

from data.cast import Cast
from data.script import Line
from engine.choosing import KIN
from engine.conversation import words_of
from engine.names import Names
from engine.settings import Settings

Span = tuple[str, float]

REPLY, FRAME, RECALLED = 0.2, 0.4, 2.0  # weights of a real reply, an answer's wording, and the thing itself
RARE = 1 / 2000  # a word with a smaller share of the script is a topic

_POOLS = {
    "name": r"(?<=[a-z,] )([A-Z][a-z]{2,})\b(?!')",
    "place": r"\b(?:in|from) ([A-Z][a-z]{3,})[.,!?]",
    "thing": r"\b(?:a|an|my|your) ([a-z]{3,})[.!?]",
    "stuff": r"\b(?:of|some|love|like|about|and) ([a-z]{3,}[^\W\ddgy])[.!?]",
}


@dataclass(frozen=True)
class Fact:
    said: str
    asked: str
    value: str
    answers: Sequence[str]  # each with {x} where the value goes


class Dialogues:
    def __init__(self, lines: Sequence[Line], cast: Cast) -> None:
        self.frames: dict[str, Any] = tomllib.loads(
            Path(__file__).with_name("frames.toml").read_text("utf-8")
        )
        self.fields = {name: choices.split("|") for name, choices in self.frames["fields"].items()}
        text = "\n".join(line.text for line in lines)
        counts = Counter(words_of(text))
        common = {word for word, count in counts.items() if count > RARE * counts.total()}
        self.pools = {
            kind: sorted({w for w in re.findall(pattern, text) if w.lower() not in common})
            for kind, pattern in _POOLS.items()
        }
        self.pools |= {
            "colour": self.fields["colour"],
            "job": self.fields["job"],
            "number": [str(n) for n in range(8, 90)],
        }
        self.places = list(cast.places)[:40]
        self.exchanges = _exchanges(lines, Names(cast, Settings()), common)
        self.speakers = [name for name, pairs in self.exchanges.items() if len(pairs) >= 8]

    def make(self, random: Random) -> list[Span]:
        """A few facts, told and later asked about, among other talk."""
        weights = [len(self.exchanges[name]) ** 0.9 for name in self.speakers]
        company = random.choices(self.speakers, weights, k=random.choice([1, 1, 2]))
        kinds = self.frames["facts"]
        chosen = dict.fromkeys(
            random.choices(range(len(kinds)), [kind.get("weight", 1) for kind in kinds], k=3)
        )
        facts = [self._fact(kinds[number], random) for number in chosen]
        turns: list[Fact | None] = [*facts, *facts, *[None] * random.randint(2, 6)]
        random.shuffle(turns)
        spans: list[Span] = (
            [(f"[{random.choice(self.places)}]\n", 0)] if self.places and random.random() < 0.2 else []
        )
        told: list[Fact] = []
        for fact in turns:
            speaker = random.choice(company)
            spans += self._turn(speaker, fact, fact in told, random)
            told += [fact] if fact else []
        return [*spans, ("\n", 0)]

    def _turn(self, speaker: str, fact: Fact | None, told: bool, random: Random) -> Iterator[Span]:
        remark, reply = random.choice(self.exchanges[speaker])
        weight = REPLY
        if not fact and random.random() < 0.2:  # a question about the character is not one about the user
            remark, weight = random.choice(self.frames["decoys"]).format(**self._fields(random)), 0
        if fact:
            wrapping = (
                random.choice(self.frames["reminders" if told else "asides"])
                if random.random() < 0.25
                else "{}"
            )
            remark = wrapping.format(fact.asked if told else fact.said)
        yield f"You: {remark.lower().rstrip('.?!') if random.random() < 0.2 else remark}\n{speaker}:", 0
        if not fact:
            yield f" {reply}\n", weight
        elif not told:
            echo = _sentence(random.choice(self.frames["echoes"]).format(x=fact.value))
            yield f" {echo if random.random() < 0.35 else reply}\n", 0
        else:
            frame = random.choice(
                fact.answers if random.random() < 0.5 else self.frames["answers"]
            ).partition("{x}")[0]
            value = fact.value if frame and not frame.endswith(". ") else _sentence(fact.value)
            yield from [
                (f" {frame}".rstrip(), FRAME),
                (f" {value}", RECALLED),
                (random.choice([".\n", ".\n", "!\n", ", right?\n"]), 0),
            ]

    def _fields(self, random: Random) -> dict[str, str]:
        fields = {name: random.choice(choices) for name, choices in self.fields.items()}
        fields["did"], fields["do"] = fields["verb"].split()
        return fields

    def _fact(self, kind: dict[str, Any], random: Random) -> Fact:
        fields = self._fields(random)
        article, _, pool = kind["kind"].rpartition(" ")
        value = random.choice(self.pools[pool])
        if article:
            value = f"{'an' if value[0] in 'aeiou' else 'a'} {value}"
        said, asked = (random.choice(kind[part]).format(x=value, **fields) for part in ("says", "asks"))
        return Fact(said, asked, value, [answer.format(x="{x}", **fields) for answer in kind["answers"]])


def _exchanges(lines: Sequence[Line], names: Names, common: set[str]) -> dict[str, list[tuple[str, str]]]:
    """For each character, the replies that take up a remark's topic and could have been said to anyone."""
    found = defaultdict(list)
    for remark, reply in pairwise(lines):
        if (
            not remark.speaker
            or remark.speaker == reply.speaker
            or reply.speaker not in names.cast.characters
        ):
            continue
        asked, said = set(words_of(remark.text)), words_of(reply.text)
        fits = (
            len(asked) <= 24
            and 4 <= len(said) <= 26
            and len(asked.intersection(said)) < 0.45 * len(set(said))
        )
        if fits and (topic := asked.intersection(said) - common) and reply.text[0].isupper():
            personal = KIN.search(reply.text) or names.addressed(reply.text, by=reply.speaker)
            if not personal and not any(map(names.matches, topic)):
                found[reply.speaker].append((remark.text, reply.text))
    return found


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
