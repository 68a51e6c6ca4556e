"""Writes the next line of a conversation: picks its opening, briefs the takes, and ranks them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from random import Random

import numpy as np

from data.script import Line
from engine import openings
from engine.choosing import rank
from engine.conversation import Conversation, Cue, Entry
from engine.corpus import Corpus
from engine.guards import make_guard
from engine.healing import Healer, Owed
from engine.names import Names
from engine.settings import Settings
from engine.states import Point, States
from engine.takes import Brief, Take, step_takes
from models.rows import Batch, Row
from models.runtime import Floats, Runtime

RECENT = 300  # lines that may not be repeated
SPEECH_LENGTH, PROSE_LENGTH = 160, 400  # characters, after which a line ends with its sentence
MOST_PROSE_TAKES = 4  # prose lines are long, and have no voice or question to choose by
STRANGER = "Man"


@dataclass(eq=False)
class Draft:
    """A line being written: its takes, and how to turn them into lines, best first."""

    finish: Callable[[], list[Line]]
    takes: list[Take] = field(default_factory=list)


class Writer:
    def __init__(self, corpus: Corpus, runtime: Runtime) -> None:
        self.corpus, self.tokenizer = corpus, corpus.tokenizer
        self.states = States(runtime, self.tokenizer)
        self.batch = Batch(runtime)
        self._mask = _mask(corpus)
        self._spelling = cache(self.tokenizer.encode)
        self._healer = Healer(self.states)

    def for_another_conversation(self) -> "Writer":
        other = copy.copy(self)
        other.states = States(self.states.runtime, self.tokenizer, self.states.blank)
        return other

    def write(self, draft: Draft) -> None:
        while step_takes(self.batch, draft.takes):
            pass

    def idle(self, steps: int) -> None:
        """Steps one row that belongs to no conversation, for whoever wants to time the network."""
        row = Row(self.states.blank.state)
        for _ in range(steps):
            self.batch.step([row], [0])

    def draft(self, conversation: Conversation, cue: Cue, avoid: Sequence[Entry]) -> Draft:
        """Starts the next line. It will differ from the recent lines and from those to avoid."""
        entries, settings = conversation.entries, conversation.settings
        recent, names = entries[-RECENT:], Names(self.corpus.cast, settings)
        luck = (
            f"{conversation.seed} {conversation.draws} {cue.speaker} {cue.seed} {recent and recent[-1].line}"
        )
        random = Random(luck)
        before = self.states.at(entries, len(entries) - 1) if recent and _contrasts(settings) else None
        point = self.states.at(entries, len(entries))
        if (
            cue.free
            and not (cue.speaker or cue.seed)
            and (place := self._new_scene(recent, names, point, random))
        ):
            return Draft(lambda: [Line("scene", place)])
        speaker = cue.speaker or settings.speaker
        if not speaker and names.cast.members:
            options = {name: self._spelling(f"{name}:") for name in openings.allowed_speakers(recent, names)}
            speaker = openings.choose(options, point, self.states, settings, random)
        brief = self._brief(speaker, cue.seed, point, before, [*avoid, *recent], settings)
        count = settings.best_of if speaker else min(settings.best_of, MOST_PROSE_TAKES)
        takes = [Take(brief, Random(f"{luck} {number}"), number) for number in range(count)]

        def finish() -> list[Line]:
            texts = [self.tokenizer.join(cue.seed, take.text).rstrip() for take in takes]
            lines = [
                Line("speech", text.lstrip(), speaker) if speaker else Line("prose", text) for text in texts
            ]
            return rank(lines, takes, [*avoid, *recent], names)

        return Draft(finish, takes)

    def _new_scene(self, recent: list[Entry], names: Names, point: Point, random: Random) -> str | None:
        places = names.cast.members and not names.settings.speaker and self._headings
        if not places or not openings.scene_ends(
            recent, point, next(iter(places.values()))[0], names.settings, random
        ):
            return None
        options = {
            place: places[place] for place in openings.allowed_places(recent, names) if place in places
        }
        return openings.choose(options, point, self.states, names.settings, random) if options else None

    @cached_property
    def _headings(self) -> dict[str, list[int]]:
        return {place: self.tokenizer.encode(f"[{place}]\n") for place in self.corpus.cast.places}

    def _brief(
        self,
        speaker: str | None,
        seed: str,
        point: Point,
        before: Point | None,
        recent: list[Entry],
        settings: Settings,
    ) -> Brief:
        label = self._spelling(f"{speaker}:") if speaker else []
        tokens, owed = label + self.tokenizer.encode(f" {seed}" if speaker and seed else seed), Owed(b"", [])
        if seed and self.tokenizer.splits_words:
            tokens, owed = self._healer.split(point, tokens, len(label))
        contrasts = {}
        if before:
            contrasts["topic"] = self.states.read(before, tokens)
        if speaker and speaker != STRANGER and _contrasts(settings):
            contrasts["voice"] = self.states.read(
                point, self._spelling(f"{STRANGER}:") + tokens[len(label) :]
            )
        return Brief(
            start=self.states.read(point, tokens),
            contrasts=contrasts,
            seed=seed,
            owed=owed,
            length=SPEECH_LENGTH if speaker else PROSE_LENGTH,
            may_be_empty=not speaker and bool(seed or (recent and recent[-1].line.text)),
            pieces=self.tokenizer.pieces,
            mask=self._mask,
            guard=make_guard([entry.words for entry in recent], self.corpus.manifest.get("broadcast", False)),
            settings=settings,
        )


def _contrasts(settings: Settings) -> bool:
    return settings.best_of > 1 or settings.guided > 0


def _mask(corpus: Corpus) -> Floats:
    """A model whose text had no raw bytes writes nonsense with them, once a user's emoji has shown it some."""
    raw = corpus.manifest.get("writes_bytes", True)
    writable = [
        piece == b"\n" or (piece and b"\n" not in piece and (raw or len(piece) > 1 or piece.isascii()))
        for piece in corpus.tokenizer.pieces
    ]
    return np.array([0 if allowed else -np.inf for allowed in writable], np.float32)
