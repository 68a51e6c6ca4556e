"""Whether to fine-tune or to start from scratch, and with what network and settings."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from engine.corpus import Corpus
from engine.training.request import TrainRequest
from models.training.settings import Budget, Optimising

DEFAULT_SECONDS = 120
FAMILIAR = 0.4  # share of letters in words that the base model knows: English has 0.6-0.8, Italian 0.2
BYTES_A_TOKEN = 2.6


@dataclass(frozen=True)
class Plan:
    network: dict[str, Any]  # as in a manifest
    tokenizer: str
    rows: int  # in each process
    window: int
    optimising: Optimising
    enough_epochs: float  # with no budget given, training ends here if its time has not run out
    dropout: float = 0
    splitting: float = 0  # the chance that a token is spelled as two
    frozen: tuple[str, ...] = ()  # the starts of the names of parameters that stay as they are

    def budget(self, request: TrainRequest, steps_an_epoch: float) -> Budget:
        if request.minutes or request.steps:
            return Budget(request.minutes and request.minutes * 60, request.steps)
        if request.epochs:
            return Budget(steps=math.ceil(request.epochs * steps_an_epoch))
        return Budget(DEFAULT_SECONDS, math.ceil(self.enough_epochs * steps_an_epoch))


@dataclass(frozen=True)
class Size:
    vocabulary: int
    width: int
    layers: int
    rows: int
    window: int
    muon_rate: float
    seconds_a_step: float  # on one Zen 5 core, in bf16
    least_steps: int  # with fewer, or with less text, the size before does better
    least_bytes: int

    def network(self, vocabulary: int) -> dict[str, Any]:
        return {
            "kind": "gla",
            "vocabulary": vocabulary,
            "width": self.width,
            "layers": self.layers,
            "expand": 2,
        }


SIZES = (
    Size(512, 128, 2, 4, 64, 0.02, 0.007, 0, 0),
    Size(1024, 128, 2, 16, 64, 0.03, 0.02, 100, 30_000),
    Size(2048, 256, 3, 16, 128, 0.015, 0.135, 800, 300_000),
    Size(4096, 384, 6, 16, 128, 0.01, 0.5, 3000, 3_000_000),
    Size(8192, 512, 8, 32, 256, 0.008, 4.5, 5000, 20_000_000),
)


def familiar_share(text: str, base: Corpus) -> float:
    """The share of the text's letters that are in words which the base model has as one token."""
    known = {
        piece[1:].decode(errors="replace").lower() for piece in base.tokenizer.pieces if piece[:1] == b" "
    }
    words = re.findall(r"[^\W\d_]+", text.lower())
    return sum(len(word) for word in words if word in known) / max(1, sum(map(len, words)))


def plan_fine_tuning(request: TrainRequest, base: Corpus, size: int) -> Plan:
    optimising = Optimising(1e-3, betas=(0.9, 0.95), clip_norm=1, warmup=5, cooldown=0.7)
    return Plan(base.manifest["network"], base.manifest["tokenizer"], request.batch or 8, 64, optimising, 3)


def plan_from_scratch(request: TrainRequest, text: str, size: int, speed: float, processes: int) -> Plan:
    """`text` is an excerpt of `size` bytes. `speed` is that of one process, in Zen 5 cores."""

    def epoch(option: Size) -> float:
        return size / BYTES_A_TOKEN / ((request.batch or option.rows) * processes * option.window)

    def steps(option: Size) -> float:
        if request.steps or request.epochs:
            return request.steps or (request.epochs or 0) * epoch(option)
        seconds = request.minutes * 60 if request.minutes else DEFAULT_SECONDS
        return seconds * speed / option.seconds_a_step * option.rows / (request.batch or option.rows)

    chosen = [
        option for option in SIZES if steps(option) >= option.least_steps and size >= option.least_bytes
    ][-1]
    enough_epochs = 20
    epochs = min(steps(chosen) / epoch(chosen), math.inf if request.has_budget else enough_epochs)
    repetition = min(1, max(0, math.log(max(epochs, 1) / 2) / math.log(6)))  # 0 to 2 epochs, 1 from 12
    optimising = Optimising(
        rate=chosen.muon_rate / 3,
        muon_rate=chosen.muon_rate,
        decay=0.05 + 0.15 * repetition,
        betas=(0.9, 0.95),
        clip_norm=1,
        warmup=20,
        cooldown=0.7,
    )
    network = chosen.network(_vocabulary(text, chosen.vocabulary))
    rows = request.batch or chosen.rows
    return Plan(
        network, "subwords", rows, chosen.window, optimising, enough_epochs, round(0.25 * repetition, 2)
    )


def _vocabulary(text: str, size: int) -> int:
    """A script such as Chinese needs room for its characters before any is merged."""
    characters = sum(count > 2 for count in Counter(text).values())
    while size < min(8192, 258 + 1.5 * characters):
        size *= 2
    return size
