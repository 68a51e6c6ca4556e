"""The stored form of a conversation: one JSON object, which may be followed by changes, one object a line.

    {"format": 1, "corpus": ..., "settings": {...}, "seed": 7, "draws": 3, "keep": 0, "lines": [...]}

Each object keeps the first `keep` lines and adds its own. A change without its newline was cut short
by a crash, and is ignored.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from data.problem import Problem
from data.script import Line, printable
from engine.conversation import Conversation, Cue, Entry
from engine.settings import LINES, NUMBERS, SEED, Settings

FORMAT = 1
LARGEST = 500_000_000  # bytes


def line_record(entry: Entry) -> dict[str, Any]:
    """A line as `--json` prints it."""
    line = entry.line
    return {"turn": entry.turn, "kind": line.kind, "speaker": line.speaker, "text": line.text, "by": entry.by}


def dump(conversation: Conversation, keep: int = 0) -> bytes:
    added = conversation.entries[keep:]
    record = {
        "format": FORMAT,
        "corpus": conversation.corpus,
        "settings": vars(conversation.settings),
        "seed": conversation.seed,
        "draws": conversation.draws,
        "keep": keep,
        "lines": [line_record(entry) | ({"cue": asdict(entry.cue)} if entry.cue else {}) for entry in added],
    }
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def load(path: Path) -> Conversation:
    if path.stat().st_size > LARGEST:
        raise Problem(f"The conversation {path} is over the limit of {LARGEST // 10**6} MB.")
    try:
        entries: list[Entry] = []
        for record in _records(path.read_bytes()):
            if record["format"] > FORMAT:
                raise Problem(
                    f"The conversation {path} was saved by a newer simpsons-repl; upgrade to open it."
                )
            if not 0 <= record["keep"] <= len(entries):
                raise ValueError("some lines are missing")
            entries[record["keep"] :] = map(_entry, record["lines"])
        seed, draws = (SEED.parse(key, record[key]) for key in ("seed", "draws"))
        return Conversation(_text(record["corpus"]), _settings(record["settings"]), seed, draws, entries)
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError) as error:
        cause = {KeyError: f"{error} is missing", json.JSONDecodeError: "it is not whole JSON"}.get(
            type(error), error
        )
        raise Problem(f"The conversation {path} is damaged ({cause}); /load lists the others.") from error


def _records(stored: bytes) -> list[Any]:
    if not stored.startswith(b'{"format"'):  # laid out anew by an editor, so it is a single object
        return [json.loads(stored)]
    first, *changes = stored.split(b"\n")
    return [json.loads(record) for record in (first, *changes[:-1]) if record.strip()]


def _entry(record: dict[str, Any]) -> Entry:
    kind, by = record["kind"], record["by"]
    if kind not in ("speech", "scene", "prose") or by not in ("user", "model"):
        raise ValueError("a line is of no known kind")
    line = Line(kind, _text(record["text"]), _text(record["speaker"]) if kind == "speech" else None)
    return Entry(line, by, int(record["turn"]), _cue(record["cue"]) if "cue" in record else None)


def _cue(record: dict[str, Any]) -> Cue:
    speaker, lines = record["speaker"], record["lines"]
    return Cue(
        speaker and _text(speaker),
        _text(record["seed"]),
        lines and LINES.parse("lines", lines),
        record["free"],
    )


def _settings(record: dict[str, Any]) -> Settings:
    settings = Settings()
    for key in NUMBERS:
        if (value := record[key.replace("-", "_")]) is not None:
            settings = settings.changed(key, value)
    only, guests = (tuple(map(_text, record[key])) for key in ("only", "guests"))
    speaker = record["speaker"] and _text(record["speaker"])
    return replace(settings, speaker=speaker, role=_text(record["role"]), only=only, guests=guests)


def _text(value: str) -> str:
    return printable(value).replace("\n", " ")
