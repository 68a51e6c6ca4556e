"""A play's cues: `ROMEO.`, `First Citizen:`, `_Nora_. Words.`, `ANN [rising] Words.`"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator

from data.names import LONGEST_LABEL, name_doubt, split_label
from data.source import Row

DIRECTION = re.compile(r"[\[(_]|(?:Re-?e|E)nter |Exit\b|Exeunt\b")

_NAME = r"_?((?:(?i:mrs?|dr|st)\. )?[^\W_][^.:_(\[]{0,40}?)_?"
_INLINE = re.compile(_NAME + r"( ?[(\[][^()\[\]]{0,120}[)\]])?[.:]_?\s+(?=\S)")
_DIRECTED = re.compile(_NAME + r" (?=[(\[])")
_ALONE = re.compile(r"[_*]*([^\W_][^:]*?(?:\([\d:]+\))?)(?:\s+\d\d?(?::\d\d)+)?[_*.:]*$")
_NOT_A_NAME = re.compile(
    r"(?:[ivxlc]+|\d+|the end|finis|curtain|contents|dramatis .*|the prologue|exit|exeunt"
    r"|yes|no|oh|ah|well|good|why|what|mrs?|dr|st)$",
    re.IGNORECASE,
)


def openings(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each line that has text, and whether it opens a paragraph."""
    opens = True
    for line in lines:
        blank = not line or line.isspace()
        if not blank:
            yield line, opens
        opens = blank


def cue(text: str, regulars: Container[str] | None) -> Row | None:
    """The speaker that a line names, and the words after it.

    A name in capitals or before a closing colon is plain. Any other must be a regular's, if those are given.
    """
    ways = []
    if inline := _INLINE.match(text):
        ways.append((inline[1] + (inline[2] or ""), text[inline.end() :]))
    if (directed := _DIRECTED.match(text)) and not text.rstrip(".:").endswith((")", "]")):
        ways.append((directed[1], text[directed.end() :]))
    if len(text) <= LONGEST_LABEL and (alone := _ALONE.match(text)):
        ways.append((alone[1], ""))
    for label, said in ways:
        doubt = name_doubt(label)
        if doubt > 1 or DIRECTION.match(label) or _NOT_A_NAME.match(name := split_label(label)[0]):
            continue
        plain = (name.isupper() and len(name) > 1) or (not said and text.endswith(":"))
        if plain or (doubt == 0 and (regulars is None or name in regulars)):
            return label, said
    return None


def count_cues(lines: Iterable[str]) -> tuple[Counter[str], bool]:
    """How often each name is cued, and whether speeches follow each other with no blank line."""
    anywhere: Counter[str] = Counter()
    opening: Counter[str] = Counter()
    for line, opens in openings(lines):
        if found := cue(line.strip(), None):
            name = split_label(found[0])[0]
            anywhere[name] += 1
            opening[name] += opens
    often = Counter({name: count for name, count in anywhere.items() if count > 2})
    tight = often.total() > 3 * sum(opening[name] for name in often) and often.total() > opening.total()
    return often if tight else +opening, tight
