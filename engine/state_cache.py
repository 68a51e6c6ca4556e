"""A hidden state beside a stored conversation, which spares it a long replay.

It is used only with the weights and the text that made it. One that is missing or damaged costs a replay.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from engine.conversation import Entry, script_text
from engine.home import replace_file
from engine.states import Point, States


def cache_state(states: States, entries: list[Entry], version: str, path: Path) -> None:
    """Stores the latest snapshot before the last line, which is where the next turn starts to read."""
    if count := states.nearest(entries, len(entries) - 1):
        point = states.at(entries, count)
        arrays = {str(number): part for number, part in enumerate([point.logits, *point.state])}
        about = {"count": str(count), "of": _digest(entries[:count], version)}
        with suppress(OSError):
            replace_file(path.with_suffix(".state"), save(arrays, about))


def restore_state(states: States, entries: list[Entry], version: str, path: Path) -> None:
    with (
        suppress(OSError, SafetensorError, KeyError, ValueError),
        safe_open(path.with_suffix(".state"), "np") as file,
    ):
        about = file.metadata() or {}
        count = int(about["count"])
        if 0 < count <= len(entries) and about["of"] == _digest(entries[:count], version):
            logits, *state = (file.get_tensor(str(number)) for number in range(1 + len(states.blank.state)))
            states.keep(entries, count, Point(logits, state))


def _digest(entries: list[Entry], version: str) -> str:
    return hashlib.sha256(f"{version}\n{script_text(entries)}".encode()).hexdigest()
