"""Writes the next line of a conversation: picks its opening, starts its takes, and ranks them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from data.script import Line
from engine import openings
from engine.briefing import Briefer
from engine.choosing import rank
from engine.conversation import Conversation, Cue, Entry
from engine.corpus import Corpus
from engine.names import Names
from engine.states import Point, States
from engine.takes import Take, step_takes
from models.rows import Batch, Row
from models.runtime import Runtime

RECENT = 300  # lines that may not be repeated
MOST_PROSE_TAKES = 4  # prose lines are long, and have no voice or question to choose by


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
        self._briefer = Briefer(corpus, self.states)

    def for_another_conversation(self) -> "Writer":
        other = copy.copy(self)
        other.states = States(self.states.runtime, self.tokenizer, self.states.blank)
        return other

    def draft(self, conversation: Conversation, cue: Cue, avoid: Sequence[Entry]) -> Draft:
        """Starts the next line. It will differ from the recent lines and from those to avoid."""
        entries, settings = conversation.entries, conversation.settings
        recent, names = entries[-RECENT:], Names(self.corpus.cast, settings)
        luck = (
            f"{conversation.seed} {conversation.draws} {cue.speaker} {cue.seed} {recent and recent[-1].line}"
        )
        random = Random(luck)
        before = self.states.at(entries, len(entries) - 1) if recent and settings.needs_contrasts else None
        point = self.states.at(entries, len(entries))
        speaker = cue.speaker or settings.speaker
        if not speaker and names.cast.members:
            if cue.free and not cue.seed and (place := self._new_scene(recent, names, point, random)):
                return Draft(lambda: [Line("scene", place)])
            options = {name: self._briefer.label(name) for name in openings.allowed_speakers(recent, names)}
            speaker = openings.choose(options, point, self.states, settings, random)
        earlier = [*recent[:-1], *avoid, *recent[-1:]]
        brief = self._briefer.brief(speaker, cue.seed, point, before, earlier, settings)
        count = settings.best_of if speaker else min(settings.best_of, MOST_PROSE_TAKES)
        takes = [Take(brief, Random(f"{luck} {number}"), number) for number in range(count)]

        def finish() -> list[Line]:
            texts = [self.tokenizer.join(cue.seed, take.text).rstrip() for take in takes]
            lines = [
                Line("speech", text.lstrip(), speaker) if speaker else Line("prose", text) for text in texts
            ]
            return rank(lines, takes, earlier, names)

        return Draft(finish, takes)

    def write(self, draft: Draft) -> None:
        while step_takes(self.batch, draft.takes):
            pass

    def spare_rereading(self, entries: list[Entry], draft: Draft) -> None:
        """A lone plain take has read its line already, if it spelled the line as the tokenizer does."""
        take = draft.takes[0] if draft.takes else None
        if not take or take.brief.settings.needs_contrasts or not take.tokens:
            return
        if take.brief.opening + take.tokens == self.tokenizer.encode(f"{entries[-1].line}\n"):
            [logits] = self.batch.step(take.rows, take.tokens[-1:])
            self.states.keep(entries, len(entries), Point(logits.copy(), self.batch.state_of(take.rows[0])))

    def idle(self, steps: int) -> None:
        """Steps one row that belongs to no conversation, for whoever wants to time the network."""
        row = Row(self.states.blank.state)
        for _ in range(steps):
            self.batch.step([row], [0])

    def _new_scene(self, recent: list[Entry], names: Names, point: Point, random: Random) -> str | None:
        bracket = next((tokens[0] for tokens in self._headings.values()), None)
        if bracket is None or not openings.scene_ends(recent, point, bracket, names.settings, random):
            return None
        options = {place: self._headings[place] for place in openings.allowed_places(recent, names)}
        return openings.choose(options, point, self.states, names.settings, random) if options else None

    @cached_property
    def _headings(self) -> dict[str, list[int]]:
        return {place: self.tokenizer.encode(f"[{place}]\n") for place in self.corpus.cast.places}
