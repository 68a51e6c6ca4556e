"""Looks at a network while it trains: its loss on held-out tokens, and what it writes."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from models.network import Recurrent

STRIDE = 512  # tokens read in one call
TEMPERATURE = 0.8


@torch.no_grad()
def total_nats(network: Recurrent, tokens: Sequence[int]) -> float:
    """The loss summed over every token but the first, with the state carried through."""
    state = network.blank(1)
    text = torch.tensor(tokens, device=state[0].device)
    losses = []
    for inputs, targets in zip(text[:-1].split(STRIDE), text[1:].split(STRIDE), strict=True):
        logits, state = network(inputs[None], state)
        losses.append(F.cross_entropy(logits[0].float(), targets, reduction="sum"))
    return torch.stack(losses).sum().item()


@torch.no_grad()
def sample(network: Recurrent, prompt: Sequence[int], count: int, seed: int) -> list[int]:
    was_training, state = network.training, network.eval().blank(1)
    random, tokens = torch.Generator().manual_seed(seed), list(prompt)
    written: list[int] = []
    for _ in range(count):
        logits, state = network(torch.tensor([tokens], device=state[0].device), state)
        tokens = torch.multinomial(
            (logits[0, -1].cpu() / TEMPERATURE).softmax(0), 1, generator=random
        ).tolist()
        written += tokens
    network.train(was_training)
    return written
