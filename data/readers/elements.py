"""A screenplay's elements to rows. Fountain, Final Draft and indented text all come through here."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from data.headings import slug_place
from data.names import split_label
from data.readers.prose import rejoin
from data.source import ACTION, SCENE, Row

Element = tuple[Literal["heading", "cue", "dialogue", "action", "transition", "more"], str]

TRANSITION = re.compile(r"[A-Z ]{0,30}TO:$|(?:FADE|CUT|DISSOLVE) (?:IN|OUT|TO)[A-Z ]{0,20}[.:]?$|THE END\.?$")


def rows(elements: Iterable[Element], skipped: Counter[str]) -> Iterator[Row]:
    speaker, more = "", False
    said: list[str] = []
    for kind, text in elements:
        if kind == "more" or not text:
            more = more or kind == "more"
        elif kind == "dialogue" and speaker:
            said.append(text)
        elif kind == "cue" and more and split_label(text)[0] == split_label(speaker)[0]:
            more = False  # one speech, cut by the end of a page
        else:
            if speaker:
                yield speaker, rejoin(said)
            speaker, said, more = text if kind == "cue" else "", [], False
            if kind == "heading":
                yield SCENE, slug_place(text)
            elif kind == "transition" or TRANSITION.match(text):
                skipped["transitions"] += 1
            elif kind != "cue":
                yield ACTION, text
    if speaker:
        yield speaker, rejoin(said)
