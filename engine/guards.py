"""What a line in progress may not do: loop, repeat an earlier line, or say what cannot be broadcast.

The guards look at text and not at tokens, so they hold for subwords, words and characters alike.
"""

import codecs
import re
from dataclasses import dataclass

from engine.conversation import words_of

OWN_PHRASE = 3  # words in a row that may not come twice in one line
EARLIER_PHRASE = 6  # words in a row that may not come again from a recent line

_STUTTER = re.compile(r"(.{1,8}?)\1{4}", re.DOTALL)

# Slurs and strong profanity, in ROT13 so that nobody meets them by accident. A stem is refused as soon
# as it appears; a whole word when it ends, since it may be the start of a harmless one.
_STEMS = (
    "shpx|fuvg|phag|avtt|ergneq|gjng|wvmm|snttb|pbpxfhpx|nffubyr|qvpxurnq|jrgonpx|oybjwbo|tbqqnza|"
    "gbjryurnq|enturnq"
)
_WHOLE = (
    "snt|qlxr|xvxr|fcvp|puvax|tbbx|pbba|wnc|qntb|jbc|cnxv|genaal|genaavr|pbpx|gvg|gvggl|gvggvr|"
    "chffl|chffvr|ubzb"
)
_STEM = re.compile(codecs.decode(_STEMS, "rot13"))
_WORD = re.compile(f"(?:{codecs.decode(_WHOLE, 'rot13')})s?(?:'s)?")


@dataclass(frozen=True)
class Guard:
    recent: str  # the words of recent lines, each line as " | word word"
    broadcast: bool
    own_names: tuple[str, ...]  # which the speaker does not say

    def allows(self, text: str, piece: str) -> bool:
        """Whether a piece may follow the text."""
        longer = text + piece
        if _STUTTER.match(longer[:-41:-1]):
            return False
        if any(longer.count(name) > text.count(name) for name in self.own_names):
            return False
        before, words = words_of(text), words_of(longer)
        if self.broadcast and self._offends(before, words, piece):
            return False
        if len(words) == len(before) or len(words) < OWN_PHRASE:
            return True
        if " ".join(["", *words[-OWN_PHRASE:]]) in " ".join(["", *before]):
            return False
        return len(words) < EARLIER_PHRASE or " ".join(["", *words[-EARLIER_PHRASE:]]) not in self.recent

    def allows_end(self, text: str) -> bool:
        words = words_of(text)
        if self.broadcast and words and _WORD.fullmatch(words[-1]):
            return False
        return bool(words) and " ".join([" |", *words, "|"]) not in self.recent

    @staticmethod
    def _offends(before: list[str], words: list[str], piece: str) -> bool:
        if words != before and _STEM.search(words[-1]):
            return True
        return bool(before and not piece[:1].isalnum() and _WORD.fullmatch(before[-1]))


def make_guard(recent_lines: list[str], broadcast: bool, own_names: tuple[str, ...] = ()) -> Guard:
    return Guard(" | ".join(["", *recent_lines, ""]), broadcast, own_names)
