"""Learns a vocabulary of words or characters from a text."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace

from models.tokenizer import RESERVED, ListedCharacters, ListedWords, Tokenizer
from models.units import DIRECTION, LABEL, LETTER, WORD, Units, Words

_HEADING = re.compile(r"^\[.*\]$", re.MULTILINE)
_IN_MID_SENTENCE = re.compile(rf"(?<=(?:{LETTER}|,) ){WORD}")


def learn_units(rules: Units, chunks: Iterable[str], excerpt: str, least_count: int, most: int) -> Tokenizer:
    """Lists the commonest units, in sorted order. The rest teach the model how often to expect a new one."""
    counts: Counter[str] = Counter()
    for chunk in chunks:
        counts.update(rules.split(chunk))
    common = (unit for unit, count in counts.most_common(most) if count >= least_count)
    units = sorted(set(common) - set(RESERVED))
    if isinstance(rules, Words) and rules.lower:
        rules = replace(rules, capitals=_capitals(excerpt, set(units)), shouts=_shouts(excerpt))
    stored = json.dumps({"rules": asdict(rules), "units": units}).encode()
    return ListedWords(stored) if isinstance(rules, Words) else ListedCharacters(stored)


def _capitals(text: str, words: set[str]) -> dict[str, str]:
    """Labels, headings, directions and the starts of sentences have capitals whatever the word."""
    for pattern in (_HEADING, LABEL, DIRECTION):
        text = pattern.sub("", text)
    spellings = Counter(_IN_MID_SENTENCE.findall(text.replace("’", "'")))
    usual = {spelling.lower(): spelling for spelling, _ in reversed(spellings.most_common())}
    return {word: spelling for word, spelling in usual.items() if word in words and spelling != word}


def _shouts(text: str) -> bool:
    directions = DIRECTION.findall(text)
    return 2 * sum(map(str.isupper, directions)) > len(directions)
