"""Fountain (fountain.io/syntax), which is also how a screenplay reads once its indents are lost."""

import re
from collections.abc import Iterator
from itertools import groupby

from data.headings import SLUG
from data.readers.elements import TRANSITION, Element, rows
from data.source import Row, Source

_TITLE_PAGE = re.compile(r"(?:title|credit|authors?|source|draft date|date|contact|copyright|notes):", re.I)
_HEADING = re.compile(r"(?:\d+[A-Z]?\s+)?(?:int\.?/ext|i/e|int|ext|est)[. ]", re.IGNORECASE)
_HIDDEN = re.compile(r"/\*(?:(?!/\*).)*?\*/|\[\[(?:(?!\[\[|\n\n).)*?\]\]", re.DOTALL)  # boneyard and notes
_EMPHASIS = re.compile(r"(?<![\\*])(\*{1,3})(?=[^\s*])([^*]*[^\s*\\])\1|(?<![\\\w])_([^_]*[^_\\])_(?!\w)")
_ESCAPE = re.compile(r"\\([*_\\\[\]/])")


def fits(head: list[str]) -> bool:
    kinds = [kind for kind, _ in _elements(head)]
    return any(SLUG.match(line.strip()) and line.isupper() for line in head) and 10 * kinds.count(
        "cue"
    ) > len(kinds)


def read(source: Source) -> Iterator[Row]:
    return rows(_elements(_HIDDEN.sub("", source.text()).split("\n")), source.skipped)


def _elements(lines: list[str]) -> Iterator[Element]:
    # Two spaces alone hold a speech together across a blank line.
    runs = groupby(lines, lambda line: line == "  " or bool(line.strip()))
    paragraphs = ([line.strip() for line in run if line.strip()] for filled, run in runs if filled)
    for number, paragraph in enumerate(filter(None, paragraphs)):
        if number or not _TITLE_PAGE.match(paragraph[0]):
            yield from _paragraph([line for line in paragraph if line[0] not in "#=" or line != paragraph[0]])


def _paragraph(lines: list[str]) -> Iterator[Element]:
    if lines and (re.match(r"\.[^.\s]", lines[0]) or _HEADING.match(_plain(lines[0]))):
        yield "heading", _plain(lines.pop(0).removeprefix("."))
    if not lines:
        return
    first = lines[0]
    name = first.partition("(")[0]
    if first[0] == "@" or (len(lines) > 1 and _is_cue(name) and not TRANSITION.match(first)):
        yield "cue", _plain(first.removeprefix("@"))
        yield from (("dialogue", _plain(line.removeprefix("~"))) for line in lines[1:])
    elif first[0] == ">" and not first.endswith("<"):
        yield "transition", first
    else:
        unforced = (line[1:].rstrip("<") if line[0] == ">" else line[line[0] in "!~" :] for line in lines)
        yield "action", " ".join(_plain(line.strip()) for line in unforced)


def _is_cue(name: str) -> bool:
    return name.isupper() and len(name) <= 60 and name[0] not in "!>~"


def _plain(text: str) -> str:
    if "*" in text or "_" in text:
        for _ in range(3):  # bold, italics and underline may nest
            text = _EMPHASIS.sub(lambda found: found[2] or found[3], text)
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
