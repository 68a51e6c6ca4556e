"""The measures of a reply. Nothing here takes part in choosing one."""

import lzma
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

OWN_NAMES = {"C. Montgomery Burns": {"burns", "monty", "montgomery"}}


@dataclass(frozen=True)
class Reply:
    prompt: str
    speaker: str
    text: str


def words(text: str) -> list[str]:
    return re.findall(r"[a-z]+(?:'[a-z]+)?", text.lower())


def runs(items: Sequence[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(items[start:] for start in range(length)), strict=False))


def speeches(path: Path) -> list[tuple[str, str]]:
    text = (lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()).decode()
    parts = (line.partition(": ") for line in text.splitlines() if not line.startswith("["))
    return [(speaker, said) for speaker, colon, said in parts if colon]


def nearly_repeats(text: str, earlier: Sequence[str]) -> bool:
    """Whether it has 60% of its distinct words in common with an earlier line."""
    own = set(words(text))
    return any(len(own & set(words(other))) >= 0.6 * len(own | set(words(other))) for other in earlier)


class WordJudge:
    def __init__(self, training: list[tuple[str, str]], speakers: Sequence[str]) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        everything = []
        for speaker, said in training:
            everything += (spoken := words(said))
            if speaker in speakers:
                self.counts[speaker].update(spoken)
        self.common = {word for word, _ in Counter(everything).most_common(200)}
        self.twelves = set(map(hash, runs(everything, 12)))
        self.vocabulary = set().union(*self.counts.values())
        self.totals = {name: counts.total() + len(self.vocabulary) for name, counts in self.counts.items()}

    def speaker_of(self, text: str) -> str:
        """Naive Bayes over words, with add-one smoothing and equal priors."""
        known = [word for word in words(text) if word in self.vocabulary]
        return max(
            self.counts,
            key=lambda name: sum(math.log((self.counts[name][w] + 1) / self.totals[name]) for w in known),
        )

    def measure(self, replies: Sequence[Reply]) -> dict[str, float]:
        rows = [self._measure(reply) for reply in replies]
        return {name: mean(row[name] for row in rows) for name in rows[0]}

    def _measure(self, reply: Reply) -> dict[str, float]:
        said, asked = words(reply.text), set(words(reply.prompt))
        own = OWN_NAMES.get(reply.speaker) or set(words(reply.speaker)) - {"simpson"}
        return {
            "voice": self.speaker_of(reply.text) == reply.speaker,
            "on topic": bool(asked.intersection(said) - self.common),
            "parrots": len(asked.intersection(said)) > 0.6 * len(set(said)),
            "own name": bool(own.intersection(said)),
            "short": len(said) < 3,
            "loops": len(set(runs(said, 3))) < len(runs(said, 3)),
            "copies": any(hash(run) in self.twelves for run in runs(said, 12)),
            "words": len(said),
        }


class ModelJudge:
    """SmolLM2-360M's log likelihood of a reply, and how much the prompt raises it."""

    def __init__(self) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        name = "HuggingFaceTB/SmolLM2-360M"
        dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype).eval().requires_grad_(False)
        self.tokenizer = AutoTokenizer.from_pretrained(name)

    def measure(self, replies: Sequence[Reply]) -> dict[str, float]:
        prompted = self._scores([(f"You: {r.prompt}\n{r.speaker}:", f" {r.text}\n") for r in replies])
        alone = self._scores([(f"\n{r.speaker}:", f" {r.text}\n") for r in replies])
        total, tokens = (sum(column) for column in zip(*prompted, strict=True))
        return {"fluency": total / tokens, "gain": (total - sum(score for score, _ in alone)) / len(replies)}

    def _scores(self, pairs: list[tuple[str, str]]) -> list[tuple[float, int]]:
        import torch

        encoded = sorted(
            ((self.tokenizer.encode(a), self.tokenizer.encode(b)) for a, b in pairs),
            key=lambda p: len(p[0] + p[1]),
        )
        scores = []
        for start in range(0, len(encoded), 16):
            group = encoded[start : start + 16]
            tokens = torch.nn.utils.rnn.pad_sequence(
                [torch.tensor(a + b) for a, b in group], batch_first=True
            )
            for hidden, (given, reply) in zip(self.model.model(tokens).last_hidden_state, group, strict=True):
                logs = self.model.lm_head(hidden[len(given) - 1 :][: len(reply)]).float().log_softmax(-1)
                scores.append((logs[range(len(reply)), reply].sum().item(), len(reply)))
        return scores
