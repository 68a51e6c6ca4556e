"""Takes of one line, written a token at a time and side by side.

A guided take is read by up to three rows: the script as it is, the script with its last line blanked, and the
script with nobody in particular as the speaker. What the first finds likelier than the second is on topic,
and what it finds likelier than the third is in the speaker's voice.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from data.script import printable
from engine.guards import Guard
from engine.healing import Owed
from engine.sampling import COLDEST, log_chances, sample
from engine.settings import Settings
from engine.states import Point
from models.rows import Batch, Row
from models.runtime import Floats

PULL = {"topic": 0.3, "voice": 0.6}  # at guidance 1
CLIP = {"topic": 7.0, "voice": 3.0}  # nats; no single token is trusted further
PLAUSIBLE = 4.0  # nats below the likeliest token; any token further down gains nothing
WORN = 2.0  # nats; a worn token's gain in voice peaks at half of this, and then turns against it
TRIES = 64
OVERRUN = 160  # characters past its length at which a line is cut between words; at twice this, anywhere

_SENTENCE_END = re.compile(r"(?<!Mr|Dr|Ms|St)(?<!Mrs)[.!?。！？][\"”')]?$")


@dataclass(frozen=True, eq=False)
class Brief:
    """What all the takes of a line share."""

    opening: list[int]  # the tokens of the line that `start` has read
    start: Point
    contrasts: Mapping[str, Point]  # by the names in PULL
    answers_user: bool
    guidance: float
    worn: list[int]  # tokens that have been used too lately to count as voice
    seed: str
    owed: Owed
    length: int  # characters after which the line ends with its sentence
    may_be_empty: bool
    pieces: Sequence[bytes]
    mask: Floats  # 0 for the tokens that may be written, -inf for the rest
    guard: Guard
    settings: Settings


class Take:
    def __init__(self, brief: Brief, random: Random, number: int) -> None:
        self.brief, self.random = brief, random
        points = [brief.start, *brief.contrasts.values()]
        self.rows = [Row(point.state) for point in points]
        self.token: int | None = None  # picked but not yet read; None when the take is over
        self.text = ""  # what follows the seed
        self.cut_short = False
        # Every token picked, its log chance, and its gain on each contrast.
        self.tokens: list[int] = []
        self.chances: list[float] = []
        self.gains: dict[str, list[float]] = {name: [] for name in brief.contrasts}
        self._bytes = b""
        # Greedy takes would all be the same, so each passes over as many first tokens as its number.
        self._skip = number if brief.settings.temp < COLDEST and not brief.owed.tokens else 0
        self.advance([point.logits for point in points])

    def advance(self, logits: list[Floats]) -> None:
        """Picks the next token from each row's logits."""
        brief = self.brief
        owed = [] if self.tokens else brief.owed.tokens
        scores = logits[0] + (_only(owed, len(brief.mask)) if owed else brief.mask)
        own, gains = self._contrast(logits) if brief.settings.needs_contrasts else (logits[0], {})
        for name, gain in gains.items():
            scores += brief.guidance * PULL[name] * gain
        token = self.token = self._pick(scores)
        if token is None:
            return
        self.tokens.append(token)
        self.chances.append(float(own[token]))
        for name, gain in gains.items():
            self.gains[name].append(float(gain[token]))
        piece = brief.pieces[token]
        if piece == b"\n" or self._is_long_enough(piece):
            self.token = None
        else:
            self._bytes += piece
            self.text = self._decode(self._bytes)

    def _contrast(self, logits: list[Floats]) -> tuple[Floats, dict[str, Floats]]:
        """Each token's log chance, and its gain on each contrast."""
        logs, worn = log_chances(np.stack(logits)), self.brief.worn
        barred = logs[0] < logs[0].max() - PLAUSIBLE
        barred[self.tokens] = True  # or a telling word would come again and again
        gains = {
            name: (logs[0] - other).clip(-CLIP[name], ~barred * np.float32(CLIP[name]))
            for name, other in zip(self.brief.contrasts, logs[1:], strict=True)
        }
        if (voice := gains.get("voice")) is not None:
            voice[worn] = np.minimum(voice[worn], WORN - voice[worn])
        return logs[0], gains

    def _pick(self, scores: Floats) -> int | None:
        """Samples until the guards allow a token."""
        for _ in range(TRIES + self._skip):
            token = sample(scores, self.brief.settings, self.random)
            if self._allows(self.brief.pieces[token]):
                if not self._skip:
                    return token
                self._skip -= 1
            scores[token] = -np.inf
            if scores.max() == -np.inf:
                break
        self.cut_short = True
        return None

    def _allows(self, piece: bytes) -> bool:
        brief = self.brief
        if piece == b"\n":
            wrote = bool(self.text.strip())
            return brief.guard.allows_end(brief.seed + self.text) if wrote else brief.may_be_empty
        added = self._decode(self._bytes + piece)[len(self.text) :]
        return not added or brief.guard.allows(brief.seed[-200:] + self.text, added)

    def _decode(self, written: bytes) -> str:
        return printable(written[len(self.brief.owed.text) :].decode(errors="ignore"))

    def _is_long_enough(self, piece: bytes) -> bool:
        over = max(len(self.text), len(self.chances)) - self.brief.length
        if over < 0:
            return False
        between_words = piece.startswith(b" ")
        self.cut_short = over > (OVERRUN if between_words else 2 * OVERRUN)
        return self.cut_short or (between_words and bool(_SENTENCE_END.search(self.text)))


def _only(tokens: list[int], size: int) -> Floats:
    mask = np.full(size, -np.inf, np.float32)
    mask[tokens] = 0
    return mask


def step_takes(batch: Batch, takes: Sequence[Take]) -> bool:
    """Has every unfinished take read its token and pick the next. False when there was none."""
    going = [(take, take.token) for take in takes if take.token is not None]
    if going:
        rows = [row for take, _ in going for row in take.rows]
        logits = iter(batch.step(rows, [token for take, token in going for _ in take.rows]))
        for take, _ in going:
            take.advance([next(logits) for _ in take.rows])
    return bool(going)
