"""Which row of a table is its header, and which columns hold what."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from data.names import LONGEST_NAME, name_doubt
from data.options import ReadOptions
from data.problem import Problem

Cells = list[str]
TITLE_ROWS = 20  # how far down a header may be

_NAMES = {  # most telling first
    "speaker": "speaker speakername rawcharactertext character charactername char role from who person "
    "personscene name actor author sender player user username personaje personnage sprecher",
    "text": "rawtext spokenwords linetext dialogue dialog utterance text line lines speech quote sentence "
    "content message transcript playerline words said says body value texto texte testo",
    "scene": "rawlocationtext location place setting sceneheading scenename scene sceneid scenenumber",
    "season": "season seasonid seasonnumber seasonnum seasonno series book",
    "episode": "episodeid episode episodenumber episodenum episodeno epid ep episodename episodetitle "
    "conversationid dialogueid chapter movie film play",
    "order": "number linenumber linenum lineno order lineorder sequence seq position utteranceid line",
    "kind": "kind type",
}
_HINTS = {"speaker": "speaker|character", "text": "dialog|utterance|spoken|text$"}
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*$")


@dataclass(frozen=True)
class Columns:
    start: int  # the first row of data
    header: Cells
    text: int
    speaker: int | None = None
    scene: int | None = None
    season: int | None = None
    episode: int | None = None
    order: int | None = None
    kind: int | None = None
    numbered_scenes: bool = False


def is_header(cells: Cells, options: ReadOptions) -> bool:
    """Whether a row names a text column and, as prose would not by chance, another known one."""
    keys = {_key(cell) for cell in cells}
    if options.text_column and _key(options.text_column) in keys:
        return True
    others = {"id", "title", _key(options.speaker_column or "id"), *_NAMES["speaker"].split()}
    return bool(keys & set(_NAMES["text"].split()) and keys & others)


def find_columns(sample: Sequence[Cells], options: ReadOptions, name: str) -> Columns:
    top = sample[:TITLE_ROWS]
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    widest = next((n for n, count in enumerate(filled) if 2 * count > max(filled)), 0)
    at = next((n for n, row in enumerate(top) if is_header(row, options)), widest)
    header, rows = sample[at], [row for row in sample[at + 1 :] if any(row) and row != sample[at]]
    values = [[row[i] for row in rows if i < len(row) and row[i].strip()] for i in range(len(header))]
    numeric = [2 * sum(bool(_NUMBER.match(value)) for value in column) > len(column) for column in values]
    listing = ", ".join(cell.strip()[:30] for cell in header[:20] if cell.strip())

    found: dict[str, int] = {}
    for role in ("speaker", "text", "scene", "episode", "order"):
        if asked := getattr(options, f"{role}_column"):
            places = [i for i, cell in enumerate(header) if _key(cell) == _key(asked)]
            places += [i for i in range(len(header)) if asked == str(i + 1)]
            if not places:
                raise Problem(f"{name} has no column '{asked}' for --{role}-column; it has {listing}.")
            found[role] = places[0]
    keys = [_key(cell) for cell in header]
    for role, names in _NAMES.items():
        known = [i for wanted in names.split() for i, key in enumerate(keys) if key == wanted]
        known += [i for i, key in enumerate(keys) if role in _HINTS and re.search(_HINTS[role], key)]
        if role in ("speaker", "text", "order", "scene"):
            known = sorted(known, key=lambda i: numeric[i] != (role == "order"))
            known = [i for i in known if role in ("speaker", "scene") or numeric[i] == (role == "order")]
        free = [i for i in known if i not in found.values()]
        if free and role not in found:
            found[role] = free[0]

    people = [i for i, column in enumerate(values) if not numeric[i] and _are_names(column)]
    headless = bool(people) and header[people[0]] in values[people[0]]
    if headless and len(header) == 2 and len(people) == 1:
        found = {"speaker": people[0], "text": 1 - people[0]} | found
    if "text" not in found:
        raise Problem(
            f"Cannot tell which column of {name} holds the text: it has {listing or 'none'}; "
            "name it with --text-column, and the speakers' with --speaker-column."
        )
    unused = [i for i in people if i not in found.values()]
    brief = sum(map(len, values[found["text"]])) < 300 * len(rows)
    if "speaker" not in found and unused and brief and not options.text_column:
        raise Problem(
            f"Cannot tell which column of {name} holds the speakers: it has {listing}; "
            "name it with --speaker-column, or give --text-column alone to read it as prose."
        )
    numbered = "scene" in found and numeric[found["scene"]]
    start = at if headless and not is_header(header, options) else at + 1
    return Columns(start, header if start > at else [], numbered_scenes=numbered, **found)


def _key(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell[:100].casefold())


def _are_names(values: list[str]) -> bool:
    counts = Counter(values)
    plausible = sum(n for value, n in counts.items() if len(value) <= LONGEST_NAME and name_doubt(value) <= 1)
    return 1 < len(counts) <= 0.7 * len(values) and plausible > 0.9 * len(values)
