"""Plays: a name alone on a line, or `NAME. text`, and then the speech, with directions between."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from data.headings import ACT, RULE, heading
from data.names import LONGEST_LABEL, name_doubt, split_label
from data.source import ACTION, BREAK, SCENE, Row, Source

_INLINE = re.compile(
    r"_?((?:(?i:mrs?|dr|st)\. )?[^\W_][^.:_(\[]{0,40}?)_?( ?[(\[][^()\[\]]{0,120}[)\]])?[.:]_?\s+(?=\S)"
)
_NOT_A_CUE = re.compile(
    r"(?i:[ivxlc]+|\d+|the end|finis|curtain|contents|dramatis .*|the prologue|exit|exeunt"
    r"|yes|no|oh|ah|well|good|why|what|mrs?|dr|st)$"
)
_DIRECTION = re.compile(r"[\[(_]|(?:Re-?e|E)nter |Exit\b|Exeunt\b")
_ITALICS = re.compile(r"(?<!\w)_|_(?!\w)")


def fits(head: list[str]) -> bool:
    cues, tight = _cues(head)
    regulars = {name: count for name, count in cues.items() if count > 1}
    regular = sum(regulars.values())
    lines = [opens for _, opens in _openings(head[_first_line(head, set(regulars)) :])]
    paragraphs = len(lines) / 3 if tight else sum(lines)
    return len(cues) > 1 and regular >= 2 and 2 * regular >= cues.total() and 4 * regular >= paragraphs


def read(source: Source) -> Iterator[Row]:
    cues, tight = _cues(source.head)
    regulars = {name for name, count in cues.items() if count > 1}
    start = _first_line(source.head, regulars)
    source.skipped["lines before the play begins"] += sum(bool(line.strip()) for line in source.head[:start])
    stage = _Stage(margin=_speech_margin(source.head))
    for line, opens in _openings(islice(source.body(), start, None)):
        text = line.strip()
        scene = heading(text)
        if scene or ACT.match(text) or RULE.match(text):
            yield from stage.clear()
            if scene:
                yield from [(SCENE, scene[0]) if scene[0] else (BREAK, ""), (ACTION, scene[1])]
        elif (opens or tight) and (cue := _cue(text, set() if stage.waiting else regulars)):
            yield from stage.clear()
            stage.speaker, stage.said = cue[0], [cue[1]] if cue[1] else []
        else:
            stage.add(line, opens)
    yield from stage.clear()


@dataclass
class _Stage:
    """The speech in progress. Directions after it stand alone, unless it then goes on."""

    margin: int
    speaker: str = ""
    said: list[str] = field(default_factory=list)
    directions: list[list[str]] = field(default_factory=list)
    directing: bool = False

    @property
    def waiting(self) -> bool:
        """A speaker has been named and has said nothing, so a short line is more likely words than a cue."""
        return bool(self.speaker) and not self.said

    def add(self, line: str, opens: bool) -> None:
        text = line.strip()
        if opens:
            set_off = self.margin == 0 and line[0].isspace() and bool(self.said)
            self.directing = not self.speaker or set_off or bool(_DIRECTION.match(text))
            if self.directing:
                self.directions.append([])
        if self.directing and self.directions:
            self.directions[-1].append(text)
        else:
            self.said += [*map(_direction, self.directions), text]
            self.directions = []

    def clear(self) -> Iterator[Row]:
        if self.speaker:
            yield self.speaker, _ITALICS.sub("", " ".join(self.said))
        yield from ((ACTION, _direction(lines)) for lines in self.directions)
        self.speaker, self.said, self.directions, self.directing = "", [], [], False


def _direction(lines: list[str]) -> str:
    return f"({_ITALICS.sub('', ' '.join(lines)).strip('[]() ')})"


def _openings(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each line that has text, and whether it opens a paragraph."""
    opens = True
    for line in lines:
        blank = not line or line.isspace()
        if not blank:
            yield line, opens
        opens = blank


def _cue(text: str, regulars: set[str] | None) -> Row | None:
    """The speaker that a line names, and the words after it. A doubtful cue must be a regular's."""
    inline = _INLINE.match(text)
    ways = [(text.strip("_*").rstrip(".:").strip("_"), "")] if len(text) <= LONGEST_LABEL else []
    if inline:
        ways.insert(0, (inline[1] + (inline[2] or ""), text[inline.end() :]))
    for label, said in ways:
        name = split_label(label)[0]
        doubt = name_doubt(label)
        if doubt > 1 or _NOT_A_CUE.match(name) or _DIRECTION.match(label):
            continue
        plain = (name.isupper() and len(name) > 1) or (not said and text.endswith(":"))
        if plain or (doubt == 0 and (regulars is None or name in regulars)):
            return label, said
    return None


def _cues(head: list[str]) -> tuple[Counter[str], bool]:
    """How often each name is cued, and whether speeches follow each other with no blank line."""
    found = [
        (split_label(cue[0])[0], opens)
        for line, opens in _openings(head)
        if (cue := _cue(line.strip(), None))
    ]
    anywhere = Counter(name for name, _ in found)
    opening = Counter(name for name, opens in found if opens)
    often = Counter({name: count for name, count in anywhere.items() if count > 2})
    tight = often.total() > 3 * sum(opening[name] for name in often) and often.total() > opening.total()
    return often if tight else opening, tight


def _speech_margin(head: list[str]) -> int:
    margins = Counter(len(line) - len(line.lstrip()) for line, opens in _openings(head) if not opens)
    return max(margins, key=margins.__getitem__, default=0)


def _first_line(head: list[str], regulars: set[str]) -> int:
    """Where the play begins: at the first speech, or at a scene heading shortly before it."""
    texts = ["", *map(str.strip, head), ""]
    scene = None
    for number, text in enumerate(texts[1:-1]):
        if heading(text):
            scene = number
            continue
        cue = (not texts[number] or scene == number - 1) and _cue(text, regulars)
        if cue and (cue[1] or texts[number + 2] or split_label(cue[0])[0] in regulars):
            start = scene if scene is not None and number - scene < 25 else number
            return start if start > 12 else 0  # a few lines are more likely a direction than a title page
    return 0
