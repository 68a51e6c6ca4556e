"""Names and places in capitals, put in the letter case of running text."""

import re

_SMALL = "a an and as at da de del der di du el for from in la le of on the to van von with y"
SMALL_WORDS = frozenset(_SMALL.split())

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_INITIALS = re.compile(
    r"(?!MRS?$|MS$|DR$|ST$|[JS]R$)[B-DF-HJ-NP-TV-XZ]+|X{0,3}(?:IX|IV|V?I{0,3})|FBI|CIA|CEO"
)
_BETWEEN_WORDS = re.compile(r"\w  ")
_PREFIX = re.compile(r"(?:Mc|[OD]['’])(?=\w{3})")


def natural_case(text: str) -> str:
    """`KING RICHARD III` gives `King Richard III`, and `O'BRIEN'S TV` gives `O'Brien's TV`."""

    def recase(found: re.Match[str]) -> str:
        word, start, end = found[0], found.start(), found.end()
        if word.lower() in SMALL_WORDS and _BETWEEN_WORDS.match(
            text[max(start - 2, 0) : start] + text[end : end + 1]
        ):
            return word.lower()
        if _INITIALS.fullmatch(word) or word[-1].isdigit():
            return word
        word = word.capitalize()
        prefix = _PREFIX.match(word)
        return prefix[0] + word[prefix.end() :].capitalize() if prefix else word

    return _WORD.sub(recase, text)
