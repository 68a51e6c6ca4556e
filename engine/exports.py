"""A conversation as a file for other programs: script text, Fountain, or JSON Lines."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from data.problem import Problem
from data.script import Line
from engine.conversation import Entry, script_text
from engine.saved import line_record
from engine.shelf import write_keeping


def json_line(entry: Entry) -> str:
    return json.dumps(line_record(entry), ensure_ascii=False)


def _fountain(line: Line) -> str:
    """`.`, `@` and `!` force a heading, a character and an action, whatever the text looks like."""
    text = re.sub(r"([\\*_])", r"\\\1", line.text).replace("[[", "[ [")
    if line.kind == "scene":
        return f".{text}"
    if line.speaker is None:
        return f"!{text}"
    speech = re.sub(r"^(\([^()]*\))\s+", r"\1\n", text)
    return f"@{line.speaker}\n{speech}"


FORMATS: dict[str, Callable[[list[Entry]], str]] = {
    ".txt": script_text,
    ".fountain": lambda entries: "".join(
        f"{_fountain(entry.line)}\n\n" for entry in entries if entry.line.text
    ),
    ".jsonl": lambda entries: "".join(f"{json_line(entry)}\n" for entry in entries),
}


def export(entries: list[Entry], path: Path) -> Path | None:
    """Returns where the file's earlier content was moved to, if writing would have lost any."""
    if (render := FORMATS.get(path.suffix.lower())) is None:
        raise Problem(f"'{path.name}' must end in {', '.join(FORMATS)} to say which format you want.")
    if not entries:
        raise Problem("There is nothing to export yet.")
    content = render(entries).encode()
    return write_keeping(path, content, keep_old=path.exists() and not content.startswith(path.read_bytes()))
