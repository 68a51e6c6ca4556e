"""The tutorials' networks as step functions like the product's: stacked GRUs or LSTMs, and a BiLSTM."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.kernels import Dropout, working
from models.network import Recurrent, State


class Stack(Recurrent):
    """Tokens in, some recurrent layers, logits out.

    `embedding` is the width of a learned table, "one-hot", or "number" for the id over the vocabulary's size.
    """

    cell: type[nn.GRU | nn.LSTM]
    directions = 1

    def __init__(
        self,
        vocabulary: int,
        embedding: int | str,
        widths: Sequence[int],
        recurrent_dropout: float = 0,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.vocabulary, self.embedding, self.recurrent_dropout = vocabulary, embedding, recurrent_dropout
        if isinstance(embedding, int):
            self.embed = nn.Embedding(vocabulary, embedding)
        first = embedding if isinstance(embedding, int) else {"one-hot": vocabulary, "number": 1}[embedding]
        sizes = [first, *(width * self.directions for width in widths)]
        self.layers = nn.ModuleList(
            _initialised(self.cell(inputs, outputs // self.directions, bidirectional=self.directions == 2))
            for inputs, outputs in pairwise(sizes)
        )
        if embedding == "number":
            _spread(self.layers[0])
        self.widths, self.drop = tuple(widths), Dropout(dropout)
        self.out = nn.Linear(sizes[-1], vocabulary)

    def zeros(self, *shape: int) -> Tensor:
        return next(self.layers.parameters()).new_zeros(shape)

    def vectors(self, tokens: Tensor) -> Tensor:
        if self.embedding == "number":
            return tokens[..., None].float() / self.vocabulary
        if self.embedding == "one-hot":
            return (tokens[..., None] == torch.arange(self.vocabulary, device=tokens.device)).float()
        vectors: Tensor = self.embed(tokens)
        return vectors

    def run(self, layer: nn.Module, x: Tensor, parts: State) -> tuple[Tensor, State]:
        """One layer over x (T, B, inputs), from its state's parts (directions, B, width).

        Torch's cells have no dropout on the recurrent path. Dropping columns of the recurrent matrix hides
        the same units at every step, as Keras does, though with one mask for the whole batch.
        """
        x, parts = working(x), [working(part) for part in parts]
        arguments = (x, parts[0] if self.cell is nn.GRU else tuple(parts))
        if self.training and self.recurrent_dropout:
            dropped = {
                name: weight * F.dropout(torch.ones_like(weight[0]), self.recurrent_dropout)
                for name, weight in layer.named_parameters()
                if name.startswith("weight_hh")
            }
            x, after = torch.func.functional_call(layer, dropped, arguments)
        else:
            x, after = layer(*arguments)
        return x, [after] if self.cell is nn.GRU else list(after)


class Causal(Stack):
    parts: int  # of each layer's state

    def blank(self, rows: int) -> State:
        return [self.zeros(rows, width) for width in self.widths for _ in range(self.parts)]

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        x, after = self.vectors(tokens.T), []  # (T, B, inputs)
        for index, layer in enumerate(self.layers):
            own = state[index * self.parts : (index + 1) * self.parts]
            x, own = self.run(layer, x, [part[None] for part in own])
            x = self.drop(x)
            after += [part.squeeze(0).float() for part in own]
        return self.out(x.transpose(0, 1).contiguous()), after


class Gru(Causal):
    cell, parts = nn.GRU, 1


class Lstm(Causal):
    cell, parts = nn.LSTM, 2


class BiLstm(Stack):
    """Reads the last `window` tokens in both directions, anew for each prediction. They are its whole state.

    Each window ends just before the token that it predicts, so the backward pass cannot see the answer.
    Token 0 pads a short window, and stands in for whatever came before the last `boundary` token.
    """

    cell, directions = nn.LSTM, 2

    def __init__(
        self,
        vocabulary: int,
        embedding: int | str,
        widths: Sequence[int],
        window: int,
        boundary: int | None = None,
        recurrent_dropout: float = 0,
        dropout: float = 0,
    ) -> None:
        super().__init__(vocabulary, embedding, widths, recurrent_dropout, dropout)
        self.window, self.boundary = window, boundary
        if isinstance(embedding, int):
            nn.init.uniform_(self.embed.weight, -0.05, 0.05)

    def blank(self, rows: int) -> State:
        return [self.zeros(rows, self.window)]

    def windows(self, tokens: Tensor, recent: Tensor) -> tuple[Tensor, Tensor]:
        """The window that ends with each token (B, T, window), and the last tokens read (B, window)."""
        seen = torch.cat([recent.long(), tokens], 1)
        ends, places = (torch.arange(size, device=tokens.device) for size in (tokens.shape[1], self.window))
        windows = seen[:, ends[:, None] + places + 1]
        if self.boundary is not None:
            start = ((windows == self.boundary) * (places + 1)).amax(-1, keepdim=True)
            windows = windows * (places >= start)
        return windows, seen[:, -self.window :].float()

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        windows, recent = self.windows(tokens, state[0])
        x = self.vectors(windows.flatten(0, 1).T)  # (window, B * T, inputs)
        for index, (layer, width) in enumerate(zip(self.layers, self.widths, strict=True)):
            start = self.zeros(2, x.shape[1], width)
            x, [ends, _] = self.run(layer, self.drop(x) if index else x, [start, start])
        x = self.drop(torch.cat([ends[0], ends[1]], -1))
        return self.out(x.reshape(*tokens.shape, x.shape[-1])), [recent]


@torch.no_grad()
def _initialised(layer: nn.RNNBase) -> nn.RNNBase:
    """As Keras does, on which most of the tutorials run."""
    for name, weight in layer.named_parameters():
        if name.startswith("weight_ih"):
            nn.init.xavier_uniform_(weight)
        elif name.startswith("weight_hh"):
            nn.init.orthogonal_(weight)
        else:
            weight.zero_()
            if isinstance(layer, nn.LSTM) and name.startswith("bias_ih"):
                weight.chunk(4)[1].fill_(1)  # the forget gate
    return layer


@torch.no_grad()
def _spread(layer: nn.Module) -> None:
    """Has each gate switch at its own place between 0 and 1.

    With the usual small weights, all ids look alike, and hundreds of steps teach only how common each is.
    """
    for name, weight in layer.named_parameters():
        if name.startswith("weight_ih"):
            slopes = weight.normal_(0, 4)[:, 0]
            layer.get_parameter(name.replace("weight_ih", "bias_hh")).copy_(-slopes * torch.rand_like(slopes))
