"""How well a corpus's model predicts a text, on the runtime that chat uses."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from engine.corpus import Corpus
from models.runtime import STRIDE


@dataclass(frozen=True)
class Score:
    bits_per_byte: float
    perplexity: float  # for each token, so it compares only models that share a tokenizer
    accuracy: float  # the share of tokens that were the model's first choice
    bytes: int
    tokens: int


def score_text(
    corpus: Corpus, chunks: Iterable[str], advance: Callable[[float], None] = lambda _: None
) -> Score:
    """Starts from a blank state and a newline, and carries the state through. Chunks end with lines.

    `advance` is told roughly how many more characters have been read.
    """
    runtime, tokenizer = corpus.runtime, corpus.tokenizer
    state, tokens = runtime.blank(), np.array(tokenizer.encode("\n"), np.int64)
    nats, right, count, size = 0.0, 0, 0, 0
    for chunk in chunks:
        size += len(chunk.encode())
        tokens = np.concatenate([tokens[-1:], np.array(tokenizer.encode(chunk), np.int64)])
        for start in range(0, len(tokens) - 1, STRIDE):
            window = tokens[start : start + STRIDE + 1]
            [logits], state = runtime.step(window[None, :-1], state)
            logits -= logits.max(1, keepdims=True)
            chosen = logits[np.arange(len(logits)), window[1:]]
            nats += float((np.log(np.exp(logits, out=logits).sum(1)) - chosen).sum())
            right += int((chosen == 0).sum())
            count += len(chosen)
            advance(len(chunk) * len(chosen) / (len(tokens) - 1))
    count_or_one = max(1, count)
    return Score(nats / math.log(2) / size, math.exp(nats / count_or_one), right / count_or_one, size, count)
