"""How much of what a model writes is recited from its text."""

from collections.abc import Iterable

import numpy as np

from engine.corpus import Corpus

ROWS, TOKENS, TEMPERATURE = 16, 96, 0.8
SHORTEST = 20  # bytes; anyone may say "Yes, sir."


def copied_share(corpus: Corpus, pieces: Iterable[str], seed: int) -> float:
    """The share of sampled lines that stand in the text's pieces word for word, whoever says them."""
    simplify = corpus.tokenizer.simplify
    lines = [simplify(line.decode(errors="ignore")).encode() for line in _sample_lines(corpus, seed)]
    lines = [line.partition(b": ")[2] or line for line in lines]
    judged = [line for line in map(bytes.strip, lines) if len(line) >= SHORTEST]
    unfound = judged
    for piece in map(str.encode, map(simplify, pieces)):
        unfound = [line for line in unfound if line not in piece]
    return (len(judged) - len(unfound)) / max(1, len(judged))


def _sample_lines(corpus: Corpus, seed: int) -> list[bytes]:
    random, runtime, pieces = np.random.default_rng(seed), corpus.runtime, corpus.tokenizer.pieces
    tokens, state = np.array([corpus.tokenizer.encode("\n")] * ROWS), runtime.blank(ROWS)
    written = [b""] * ROWS
    for _ in range(TOKENS):
        logits, state = runtime.step(tokens, state)
        tokens = (logits[:, -1:] / TEMPERATURE + random.gumbel(size=logits[:, -1:].shape)).argmax(-1)
        written = [text + pieces[token] for text, token in zip(written, tokens[:, 0], strict=True)]
    return [line for text in written for line in text.split(b"\n")[:-1] or [text]]
