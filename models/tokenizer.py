"""Text to tokens and back, without torch."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property

import sentencepiece

from models.spelling import Speller
from models.units import Characters, Units, Words

PADDING, UNKNOWN, STRANGER = "<padding>", "<unknown>", "Someone:"
RESERVED = (PADDING, UNKNOWN, STRANGER, "\n")  # the first tokens of a listed vocabulary


class Tokenizer:
    """What the engine asks of any tokenizer. It is made from the bytes of a corpus's tokenizer file.

    Lines encode apart from each other, and so do `Name:` and the ` text` after it.
    """

    splits_words = True  # whether a seed's last token may be the start of a longer one
    stand_ins: tuple[int, ...] = ()  # the tokens for whatever the vocabulary cannot hold

    def __init__(self, stored: bytes) -> None:
        self.stored = stored

    @cached_property
    def pieces(self) -> list[bytes]:
        """The UTF-8 that each token writes, with a word's leading space; empty if it must not be written."""
        raise NotImplementedError

    def encode(self, text: str) -> list[int]:
        raise NotImplementedError

    def join(self, seed: str, written: str) -> str:
        """The readable line that results when the model's pieces follow a seed, which stays as it is."""
        return seed + written

    def unknown(self, text: str) -> list[str]:
        """The words or characters of a text that the vocabulary cannot hold."""
        return []

    def decode(self, tokens: Iterable[int]) -> str:
        """Whole lines as a person would read them, with their speakers."""
        return b"".join(self.pieces[token] for token in tokens).decode(errors="ignore")

    def simplify(self, text: str) -> str:
        """The text without what the tokens do not tell, such as capitals. A loss is counted on its bytes."""
        return text

    def spelling_nats(self, text: str) -> float:
        """The cost of spelling out what the stand-ins hide, which a fair loss includes."""
        return 0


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


class Listed(Tokenizer):
    """One token for each unit in a list. Its file is JSON: `rules` for cutting a text, and the `units`."""

    splits_words = False
    stand_ins = (RESERVED.index(UNKNOWN), RESERVED.index(STRANGER))
    cut: type[Units]

    def __init__(self, stored: bytes) -> None:
        super().__init__(stored)
        fields = json.loads(stored)
        self.rules = self.cut(**fields["rules"])
        self.units: list[str] = [*RESERVED, *fields["units"]]
        self.tokens = {unit: token for token, unit in enumerate(self.units)}

    @cached_property
    def pieces(self) -> list[bytes]:
        return [b"" if unit in RESERVED[:3] else self.rules.piece(unit).encode() for unit in self.units]

    def encode(self, text: str) -> list[int]:
        known, is_label = self.tokens.get, self.rules.is_label
        return [known(unit) or self.stand_ins[is_label(unit)] for unit in self.rules.split(text)]

    def join(self, seed: str, written: str) -> str:
        return self.rules.readable(seed, written)

    def unknown(self, text: str) -> list[str]:
        """Names are left out: the chat matches those itself, in forms that need not be in the vocabulary."""
        units = [unit for unit in dict.fromkeys(self.rules.split(text)) if not self.rules.is_label(unit)]
        return [unit for unit in units if unit not in self.tokens and unit not in self._name_parts]

    @cached_property
    def _name_parts(self) -> set[str]:
        names = filter(self.rules.is_label, self.units)
        return {"_", *(part for name in names for part in name[:-1].split("_"))}

    def decode(self, tokens: Iterable[int]) -> str:
        lines = [["", ""]]  # label and text
        for token in tokens:
            if (unit := self.units[token]) == "\n":
                lines.append(["", ""])
            elif self.rules.is_label(unit):
                lines[-1][0] = lines[-1][0] or " ".join(map(str.capitalize, unit.split("_"))) + " "
            else:
                lines[-1][1] += self.pieces[token].decode()
        return "\n".join(label + self.join("", text) for label, text in lines)

    def simplify(self, text: str) -> str:
        return self.rules.plain(self.rules.split(text))

    def spelling_nats(self, text: str) -> float:
        return sum(self._speller.nats(unit) for unit in self.rules.split(text) if unit not in self.tokens)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.units[len(RESERVED) :])


class ListedWords(Listed):
    cut = Words


class ListedCharacters(Listed):
    cut = Characters


TOKENIZERS: Mapping[str, type[Tokenizer]] = {
    "subwords": Subwords,
    "words": ListedWords,
    "characters": ListedCharacters,
}
