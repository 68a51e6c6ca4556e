"""Answers many seeds at once, each from a blank state.

A reply depends on the random seed, its own text and how often that text has come before, and never on
the seeds around it. Each core runs a lane of its own, which steps the takes of many seeds as one batch.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from engine.conversation import Entry
from engine.corpus import Corpus, usable_cores
from engine.inputs import Input
from engine.session import Session
from engine.takes import step_takes
from engine.writer import Draft, Writer

ROWS = 12  # a lane takes on another seed while it steps fewer rows than this
MOST_LANES = 8
FEW = 8  # fewer seeds than this are not worth loading the lanes for


@dataclass(eq=False)
class _Reply:
    session: Session
    typed: Input
    steps: Iterator[Draft | Entry] = field(default_factory=lambda: iter(()))
    draft: Draft | None = None

    def start(self, writer: Writer, turn: int) -> None:
        self.session.writer = writer.for_another_conversation()
        self.session.add(self.typed.lines, turn)
        if self.typed.cue:
            self.steps = self.session.drafts(self.typed.cue, turn)

    def is_going(self) -> bool:
        """Moves on to the next line when this one is written."""
        while not (self.draft and any(take.token is not None for take in self.draft.takes)):
            self.draft = next((step for step in self.steps if isinstance(step, Draft)), None)
            if self.draft is None:
                del self.session.writer  # and with it the hidden states
                return False
        return True


class Fresh:
    def __init__(self) -> None:
        self._seen: Counter[tuple[int, int]] = Counter()
        self._answered = 0
        self._lanes: list[Writer] = []

    def answer(self, session: Session, seeds: Sequence[Input]) -> list[list[Entry]]:
        """The lines for each seed, with the session's corpus and settings but none of its transcript."""
        replies = [_Reply(self._blank(session, typed), typed) for typed in seeds]
        waiting = deque(enumerate(replies, self._answered + 1))
        self._answered += len(seeds)
        if len(seeds) >= FEW:
            lanes = self._lanes_for(session.corpus)
            with ThreadPoolExecutor(len(lanes)) as pool:
                try:
                    list(pool.map(lambda writer: _run_lane(writer, waiting), lanes))
                finally:
                    waiting.clear()  # after Ctrl-C, the lanes run dry
        elif seeds:
            _run_lane(session.writer, waiting)
        return [reply.session.entries for reply in replies]

    def _blank(self, session: Session, typed: Input) -> Session:
        key = (session.conversation.seed, hash(typed))
        draws = self._seen[key] << 32
        self._seen[key] += 1
        return Session(session.corpus, replace(session.conversation, entries=[], draws=draws))

    def _lanes_for(self, corpus: Corpus) -> list[Writer]:
        if not self._lanes or self._lanes[0].corpus is not corpus:
            runtime = corpus.make_runtime(threads=1)
            self._lanes = [Writer(corpus, runtime) for _ in range(min(usable_cores(), MOST_LANES))]
        return self._lanes


def _run_lane(writer: Writer, waiting: deque[tuple[int, _Reply]]) -> None:
    going: list[_Reply] = []
    while True:
        going = [reply for reply in going if reply.is_going()]
        takes = [
            take for reply in going if reply.draft for take in reply.draft.takes if take.token is not None
        ]
        if sum(len(take.rows) for take in takes) < ROWS and (seed := _next(waiting)):
            turn, reply = seed
            reply.start(writer, turn)
            going.append(reply)
        elif not step_takes(writer.batch, takes):
            return


def _next(waiting: deque[tuple[int, _Reply]]) -> tuple[int, _Reply] | None:
    try:
        return waiting.popleft()
    except IndexError:  # another lane took the last
        return None
