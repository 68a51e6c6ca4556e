"""`Name: text` and its kin, with wrapped lines, time stamps and [directions]. Script text is one of them."""

import re
from collections.abc import Iterable, Iterator

from data.headings import ACT, RULE, heading
from data.names import name_doubt
from data.readers.habits import SOUND, Habits, count_names, study, unstamped
from data.readers.prose import rejoin
from data.source import ACTION, BREAK, SCENE, Row, Source

_CREDIT = re.compile(
    r"\b(?:title|author|written|writers?|directed|teleplay|story by|transcri\w+|production|"
    r"air ?date|stardate|aired|episode|season|source|date|copyright|credits)\b",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]?$")


def fits(head: list[str]) -> bool:
    """Whether many lines are speeches by people who speak again, as a novel's colons are not."""
    separator, labels = count_names(unstamped(head))
    starts = [text for text in map(str.strip, head) if text and text[0] not in "[(" and not RULE.match(text)]
    regular = sum(count for count in labels.values() if count > 1)
    short = 0 < labels.total() < 12 + 3 * regular and separator in ":："
    if short and labels.total() >= (0.6 if labels.total() > 2 else 1) * len(starts):
        return True  # too few lines for many to have spoken twice
    lines = max(labels.total(), sum(not text[0].islower() for text in starts))
    if separator == ":" and labels and any(line[:1] + line[-1:] == "[]" for line in head[:3]):
        return 5 * labels.total() >= lines  # it opens with a scene, as script text does
    enough = 4 * labels.total() >= lines if len(labels) > 1 else labels.total() > 0.9 * lines
    return enough and 2 * regular > labels.total()


def read(source: Source) -> Iterator[Row]:
    habits = study(source.head)
    lines = unstamped(source.body()) if habits.stamped else source.body()
    if habits.hanging or habits.wrapped:
        lines = _unwrapped(lines, habits)
    opening, skip = True, len(habits.separator)
    for line in lines:
        label = habits.speaker(line)
        if label is None:
            opening = opening and not (habits.dense and line.startswith("["))
            yield from _other(line.strip(), habits)
        elif opening and label.strip() not in habits.regulars and _CREDIT.search(label):
            source.skipped["credits"] += 1
        else:
            opening = False
            text = line[len(label) + skip :]
            yield label, text.removeprefix("**") if label[0] == "*" else text


def _other(text: str, habits: Habits) -> Iterator[Row]:
    if not text:
        if not habits.spaced:
            yield BREAK, ""
        return
    bracketed = text[0] == "[" and bool(_BRACKETED.match(text))
    inner = text[1:].removesuffix("]").strip() if bracketed else text
    if bracketed and not habits.asides and text[-1] == "]" and not SOUND.match(inner):
        yield from [(SCENE, inner)] if not inner.lower().startswith("scene:") else _scene(inner, True)
    elif heading(inner):
        yield from _scene(inner, bracketed)
    elif RULE.match(text) or (habits.spaced and ACT.match(text)):
        yield BREAK, ""
    elif bracketed and not habits.is_direction(inner) and len(inner) < 60 and name_doubt(inner) <= 1:
        yield SCENE, inner
    else:
        yield ACTION, f"({inner})" if bracketed else text


def _scene(text: str, bracketed: bool) -> Iterator[Row]:
    place, action = heading(text) or (text, "")
    yield (SCENE, place) if place else (BREAK, "")
    yield ACTION, f"({action})" if action and bracketed else action


def _unwrapped(lines: Iterable[str], habits: Habits) -> Iterator[str]:
    held: list[str] = []
    margin, column = 0, 0  # where the held line starts, and where its speech does; 0 if it is none
    for line in lines:
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        label = habits.speaker(line)
        if not held or not text or heading(text) or RULE.match(text):
            goes_on = False
        elif label:
            goes_on = 0 < column <= indent
        elif column and (indent > margin or (len(held) == 1 and text[0] != "[" and habits.is_bare(held[0]))):
            goes_on = True
        else:
            ended = text[0] == "[" or held[-1].endswith("]") or RULE.match(held[0]) or heading(held[0])
            goes_on = habits.wrapped and not ended and (len(held[-1]) > 30 or text[0].islower())
        if not goes_on:
            if held:
                yield rejoin(held)
            held, margin, column = [], indent, len(label) + 1 if label else 0
        if text:
            held.append(text)
        else:
            yield ""
    yield rejoin(held)
