"""Picks one token from logits."""

import math
from random import Random

import numpy as np

from engine.settings import Settings
from models.runtime import Floats

COLDEST = 1e-4  # below this, sampling is greedy in all but name, and dividing by it overflows


def sample(logits: Floats, settings: Settings, random: Random) -> int:
    """Temperature comes first; min-p, top-k and top-p then cut the tail. -inf marks what is ruled out."""
    if settings.temp < COLDEST:
        return int(logits.argmax())
    top = logits.max()
    kept = (logits >= top + settings.temp * math.log(max(settings.min_p, 1e-30))).nonzero()[0]
    if settings.top_k or settings.top_p < 1:
        kept = kept[np.argsort(-logits[kept], kind="stable")[: settings.top_k or None]]
    total = np.exp((logits[kept] - top) / settings.temp, dtype=np.float64).cumsum()
    if settings.top_p < 1:
        total = total[: total.searchsorted(settings.top_p * total[-1]) + 1]
    return int(kept[total.searchsorted(random.random() * total[-1])])


def log_chances(logits: Floats) -> Floats:
    shifted = logits - logits.max(-1, keepdims=True)
    chances: Floats = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return chances
