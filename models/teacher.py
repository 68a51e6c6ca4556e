"""A Hugging Face causal model that reads and writes our tokens. Only this module imports transformers."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn

from models.network import Recurrent, State
from models.tokenizer import Tokenizer

FIRST_SHARE = 0.6  # of a token's output vector, taken from the first of the teacher's tokens that spell it
FREE = -1  # a place in a prompt where the teacher writes


class Teacher(Recurrent):
    """It fits the trainer, but its state is a dummy: each window is read with nothing before it."""

    def __init__(self, source: str, tokenizer: Tokenizer) -> None:
        """`source` is a name on the hub, or a folder."""
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            source, dtype=torch.float32, trust_remote_code=False
        )
        own = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        self._adopt(_spellings(tokenizer, own))

    @property
    def longest_window(self) -> int | None:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None)

    @torch.no_grad()
    def _adopt(self, spellings: list[list[int]]) -> None:
        """Starts each token's vectors from those of its spelling. Input and output are no longer tied."""

        def blend(table: Tensor, first: float) -> Tensor:
            return torch.stack([table[ids].mean(0).lerp(table[ids[0]], first) for ids in spellings])

        embedding, head = self.model.get_input_embeddings(), self.model.get_output_embeddings()
        outputs = blend(head.weight, FIRST_SHARE)
        head.weight = nn.Parameter(outputs - outputs.mean(0))  # logits far from 0 lose too much in bf16
        if head.bias is not None:
            head.bias = nn.Parameter(blend(head.bias, FIRST_SHARE))
        embedding.weight, embedding.padding_idx = nn.Parameter(blend(embedding.weight, 0)), None
        config = self.model.config.get_text_config()
        config.vocab_size = embedding.num_embeddings = head.out_features = len(spellings)
        self.model.generation_config = transformers.GenerationConfig()  # no token of ours ends a text

    def blank(self, rows: int) -> State:
        return [torch.zeros(rows, 1, device=self.model.device)]

    def forward(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        return self.model(input_ids=tokens, use_cache=False).logits, state

    def freeze(self, bf16: bool) -> None:
        """Rounds the matrices once, where autocast would at every call."""
        self.eval().requires_grad_(False)
        for module in self.modules():
            if bf16 and isinstance(module, nn.Linear | transformers.Conv1D):
                module.bfloat16()

    def write(self, starts: list[list[int]], luck: Tensor, temperature: float, min_p: float) -> Tensor:
        """Carries each start on to T tokens, with the draws in `luck` (B, T), which are from 0 to below 1.

        Rows move in step, and a longer start is forced on its row, so that none needs padding.
        """
        luck, length = luck.to(self.model.device), luck.shape[1]
        prompts = torch.tensor([(start + [FREE] * length)[:length] for start in starts], device=luck.device)

        def choose(written: Tensor, logits: Tensor) -> Tensor:
            given, draw = (table[:, written.shape[1], None] for table in (prompts, luck))
            chances = (logits.float() / temperature).softmax(-1)
            totals = chances.masked_fill_(chances < min_p * chances.amax(-1, keepdim=True), 0).cumsum(-1)
            drawn = torch.searchsorted(totals, (1 - draw) * totals[:, -1:])
            return torch.zeros_like(logits).scatter_(1, torch.where(given == FREE, drawn, given), 1)

        start = prompts[:, : min(map(len, starts))]
        if start.shape == prompts.shape:
            return prompts.cpu()
        written: Tensor = self.model.generate(
            start,
            attention_mask=torch.ones_like(start),
            max_new_tokens=length - start.shape[1],
            logits_processor=transformers.LogitsProcessorList([choose]),
            do_sample=False,
            use_cache=True,
        )
        return written.cpu()


def _spellings(tokenizer: Tokenizer, own: Any) -> list[list[int]]:
    """Each of our tokens in the teacher's own. A byte that is never used for its letter must not rival it."""
    texts = [piece.decode(errors="replace") for piece in tokenizer.pieces]
    texts = [t if len(t) > 1 or tokenizer.encode(t) == [token] else "\ufffd" for token, t in enumerate(texts)]
    # Some tokenizers put a space before a text, so each is also spelled after a line break.
    [newline], alone, following = (
        own(batch, add_special_tokens=False)["input_ids"]
        for batch in (["\n"], texts, ["\n" + text for text in texts])
    )
    if not any(alone):
        raise ValueError("it has no tokenizer")
    return [
        (after[len(newline) :] if after[: len(newline)] == newline else plain) or plain or [0]
        for plain, after in zip(alone, following, strict=True)
    ]
