"""Speakers' labels: which are names, and which are spellings of one name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from data.capitals import SMALL_WORDS, natural_case
from data.headings import PARTS
from data.script import printable

LONGEST_NAME = 60
LONGEST_LABEL = 160  # a name and its direction
MOST_WORDS = 8

_PLAIN = re.compile(r"[A-Z][a-z']*\.?(?: [A-Za-z#\d][a-z\d']*\.?)*")
_ASIDE = re.compile(r"[(\[（]([^()\[\]（）]*+(?=[)\]）])|[^()\[\]（）]{0,20}$)[)\]）]?")
_MARKS = re.compile(
    r"\b(?:cont(?:['’]?d|inued|inuing)?|v[./]? ?o|o[./]? ?[sc]|voice[- ]?over|off[- ]?screen)\b\.?"
    r"|\d\d?(?::\d\d)+",
    re.IGNORECASE,
)
_NOT_IN_NAME = re.compile(r"^[-–—\"“«「(\[>#]+|[!;:：，。！？“”「」]|\?.|.[道说說曰问問]$")
_PUNCTUATION = re.compile(r"[ -%'-.:-@\[-`{-~’]")


def split_label(label: str) -> tuple[str, str]:
    """A label's name, and what it adds to the speech: `HOMER_(CONT'D)(SAD)` gives HOMER and `(SAD) `."""
    if _PLAIN.fullmatch(label):
        return label, ""
    label = " ".join(printable(label).replace("_", " ").split())
    colon = _ASIDE.sub(lambda aside: " " * len(aside[0]), label).find(":")
    label, said = (label, "") if colon < 0 else (label[:colon], label[colon + 1 :])
    asides = [_MARKS.sub("", aside).strip(" ,;/") for aside in _ASIDE.findall(label)]
    name = _ASIDE.sub(" ", label)
    if not name.strip(" *"):  # as in (Narrator)
        name, asides = "".join(asides[:1]).replace(":", " "), asides[1:]
    name = " ".join(re.sub(r"[()\[\]]|\s(?:V\.O\.?|O\.[SC]\.?|CONT['’]D)$", "", name).strip(" *^").split())
    extra = [*(f"({aside})" for aside in asides if aside), said.strip().replace("[", "(").replace("]", ")")]
    return name, "".join(f"{part} " for part in extra if part)


@lru_cache(maxsize=2**15)
def name_doubt(label: str) -> int:
    """0 for a label written as names are, more for each word in lower case, and 99 if it cannot be a name."""
    name = split_label(label)[0]
    words = name.split()
    if not 0 < len(words) <= MOST_WORDS or len(name) > LONGEST_NAME or label.lstrip()[0] in "([":
        return 99
    if _NOT_IN_NAME.search(name) or PARTS.match(name) or name.endswith(("http", "https")):
        return 99
    return words[0].islower() + sum(word.islower() and word not in SMALL_WORDS for word in words[1:])


def as_name(name: str) -> str:
    """A name cut down to one that script text can hold, or nothing if it is no name."""
    if name_doubt(name) <= 3:
        return name
    words = _NOT_IN_NAME.sub(lambda found: found[0][0] if found[0][0].isalpha() else " ", name).split()
    name = " ".join(word[0].upper() + word[1:] for word in words[:MOST_WORDS])[:LONGEST_NAME].strip()
    return name if name and name_doubt(name) <= 3 and split_label(name)[0] == name else ""


def spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each name as it was written, the one spelling of that speaker."""
    groups: dict[str, list[str]] = {}
    for name in sorted(counts, key=lambda name: (_one_case(name), -counts[name])):
        key = _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())
        groups.setdefault(key or name, []).append(name)
    totals = Counter({names[0]: sum(counts[name] for name in names) for names in groups.values()})
    total = totals.total()
    shouting = 2 * sum(count for name, count in counts.items() if name.isupper()) > total
    leads = [name for name, count in totals.most_common(30) if 100 * count > total and not name.isupper()]
    chosen = {}
    for names in groups.values():
        best = names[0]
        if best.islower():
            best = best.title().replace("'S", "'s")
        elif best.isupper():
            full = [lead for lead in leads if lead.split()[0].upper() == best and totals[lead] > totals[best]]
            if len(full) == 1 and not shouting:
                best = full[0]  # a stray HOMER among the lines of Homer Simpson
            elif shouting or len(best) > 3:
                best = natural_case(best)
        chosen.update(dict.fromkeys(names, best))
    return chosen


def _one_case(name: str) -> bool:
    """Whether a spelling says nothing of its usual capitals, as initials such as T.J. do."""
    return name.islower() or (name.isupper() and name.count(".") < 2)
