"""A script's figures, for `inspect`."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import compress

from data.source import BREAK, SCENE
from data.spool import Script

_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")  # kana and Han, where a character counts as a word
_UNSPACED_STOPS = re.compile(r"[\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f“”]")


@dataclass(frozen=True)
class Summary:
    speeches: int
    prose: int
    scenes: int
    words: int
    unique_words: int
    characters: int  # of speeches and prose, without names and headings


def summarize(script: Script) -> Summary:
    lines = breaks = words = characters = 0
    seen: set[str] = set()
    for labels, text in script.blocks:
        if script.places:
            text = "\n".join(compress(text.split("\n"), map(SCENE.__ne__, labels)))
        breaks += labels.count(BREAK)
        lines += len(labels) or sum(map(bool, text.splitlines()))
        characters += len(text) - text.count("\n")
        if not text.isascii() and (unspaced := _UNSPACED.findall(text)):
            words += len(unspaced)
            seen.update(unspaced)
            text = _UNSPACED_STOPS.sub(" ", _UNSPACED.sub(" ", text))
        found = text.split()
        words += len(found)
        seen.update(found)
    marks = "".join(mark for mark in set("".join(seen)) if unicodedata.category(mark)[0] in "PS")
    unique = {word.strip(marks).lower() for word in seen} - {""}
    speeches, headings = sum(script.speakers.values()), sum(script.places.values())
    # A script that names no places has its scenes between blank lines.
    scenes = headings or (breaks + 1 if speeches and breaks else 0)
    return Summary(speeches, lines - breaks - headings - speeches, scenes, words, len(unique), characters)
