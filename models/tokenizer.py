"""Text to tokens and back, without torch."""

import re
from collections.abc import Mapping
from functools import cached_property

import sentencepiece


class Tokenizer:
    """What the engine asks of any tokenizer. It is made from the bytes of a corpus's tokenizer file.

    Lines encode apart from each other, and so do `Name:` and the ` text` after it.
    """

    splits_words = True  # whether a seed's last token may be the start of a longer one

    def __init__(self, stored: bytes) -> None:
        self.stored = stored

    @cached_property
    def pieces(self) -> list[bytes]:
        """The UTF-8 that each token writes, a word's leading space included; empty if it must not be written."""
        raise NotImplementedError

    def encode(self, text: str) -> list[int]:
        raise NotImplementedError

    def join(self, seed: str, written: str) -> str:
        """The readable line that results when the model's pieces follow a seed, which stays as it is."""
        return seed + written

    def unknown(self, text: str) -> list[str]:
        """The words or characters of a text that the vocabulary cannot hold."""
        return []


class Subwords(Tokenizer):
    """SentencePiece BPE with byte fallback, which can hold any text."""

    def __init__(self, stored: bytes) -> None:
        super().__init__(stored)
        self.processor = sentencepiece.SentencePieceProcessor()
        self.processor.LoadFromSerializedProto(stored)

    @cached_property
    def pieces(self) -> list[bytes]:
        names: list[str] = self.processor.id_to_piece(list(range(len(self.processor))))
        pieces = [name.replace("▁", " ").encode() for name in names]
        for token, name in enumerate(names):
            if name.startswith("<") and self.processor.is_byte(token):
                byte = int(name[1:-1], 16)
                pieces[token] = bytes([byte]) if byte >= 32 and byte != 127 else b""
            elif re.fullmatch("<unk>|</?s>", name):
                pieces[token] = b""
        return pieces

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = self.processor.encode(text)
        return tokens


TOKENIZERS: Mapping[str, type[Tokenizer]] = {"subwords": Subwords}
