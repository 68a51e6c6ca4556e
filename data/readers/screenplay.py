"""A screenplay as plain text, where the indent of a line tells what it is."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from data.headings import SLUG
from data.names import LONGEST_LABEL, name_doubt
from data.readers.elements import TRANSITION, Element, rows
from data.readers.prose import rejoin
from data.source import Row, Source

_PAGE = re.compile(r"\d{1,3}[A-Z]?\.?$|(?:\d+\w?\s+)?\(?CONTINUED\)?:?(?:\s*\(\d+\))?(?:\s+\d+\w?\.?)?$")
_BYLINE = re.compile(r"(?:written |(?:an? )?(?:original )?screenplay )?by$", re.IGNORECASE)


def fits(head: list[str]) -> bool:
    lines = [_measure(line) for line in head if line.strip()]
    cues = Counter(a[1].partition("(")[0].strip() for a, b in pairwise(lines) if _is_cue(a, b, 0))
    regular = sum(count for count in cues.values() if count > 1)
    slugs = any(SLUG.match(text) for _, text in lines)
    return 25 * (cues.total() if slugs else regular) > len(lines)


def read(source: Source) -> Iterator[Row]:
    return rows(_elements(source), source.skipped)


def _elements(source: Source) -> Iterator[Element]:
    margin = _action_margin(source.head)
    action: list[str] = []
    speaking, gap = 0, False  # the indent of the speech in progress
    for (indent, text), following in _with_next(source):
        if not text:
            gap = True
            continue
        cue = _is_cue((indent, text), following, margin)
        heading = SLUG.match(text) and text[:12].isupper()
        spoken = speaking and indent > margin + 3 and (not gap or indent <= speaking + 2 or text[0] == "(")
        if action and ((gap and not (text[0].islower() and action[-1][-1].isalpha())) or cue or heading):
            yield "action", rejoin(action)
            action = []
        if text.upper() == "(MORE)":
            yield "more", ""
        elif _PAGE.match(text) and not (spoken and not gap):
            source.skipped["page numbers"] += 1
        elif heading or (TRANSITION.match(text) and not action):
            yield "heading" if heading else "transition", text
            speaking = 0
        elif cue and (gap or not speaking or indent > speaking + 3):
            yield "cue", text
            speaking = following[0] or -1
        elif spoken or speaking == -1:
            yield "dialogue", text
            speaking = indent if text[0] != "(" else speaking
        else:
            action.append(text)
            speaking = 0
        gap = False
    yield "action", rejoin(action)


def _with_next(source: Source) -> Iterator[tuple[tuple[int, str], tuple[int, str]]]:
    """Each line with the next one that has text. A run of blank lines is one."""
    held, gap = (0, ""), False
    for line in map(_measure, source.body()):
        if line[1]:
            yield held, line
            if gap:
                yield (0, ""), line
            held = line
        gap = not line[1]
    yield held, (0, "")


def _measure(line: str) -> tuple[int, str]:
    line = line.expandtabs(8).rstrip(" *")  # a star in the margin marks a revision
    return len(line) - len(line.lstrip()), line.strip()


def _is_cue(line: tuple[int, str], following: tuple[int, str], margin: int) -> bool:
    indent, text = line
    name = text.partition("(")[0].replace("Mc", "MC")
    if indent < margin + 8 or not name.isupper() or len(text) > LONGEST_LABEL or TRANSITION.match(text):
        return False
    below = following[0] > margin + 2 and (following[0] < indent or following[1].startswith("("))
    return below and name_doubt(text) == 0 and not _BYLINE.match(following[1])


def _action_margin(head: list[str]) -> int:
    """The least indent that many lines have."""
    indents = Counter(indent for indent, text in map(_measure, head) if text and not text[0].isdigit())
    return min((indent for indent, count in indents.items() if 20 * count > indents.total()), default=0)
