"""Saves a conversation as it goes, at a cost that does not grow with its length.

Each chat appends to a file of its own, so two chats at once cannot harm each other. Beside the file lies
a hidden state, which spares `--continue` a long replay when the weights and the text are still the same.
"""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from engine import saved
from engine.conversation import Conversation, Entry, script_text
from engine.home import replace_file
from engine.session import Session
from engine.shelf import recent_folder

WORTH_CACHING = 100  # lines; fewer are replayed in a fraction of a second


class Journal:
    def __init__(self, resumed: Path | None = None) -> None:
        """Goes on in the resumed file, unless another chat has it."""
        self.path = recent_folder() / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid4().hex[:4]}.json"
        self._lock = FileLock(self.path.with_suffix(".lock"), blocking=False)
        self._written: list[Entry] | None = None  # None until the file is known to be whole
        self._header: tuple[object, ...] = ()
        if resumed:
            with suppress(Timeout, OSError):
                (lock := FileLock(resumed.with_suffix(".lock"), blocking=False)).acquire()
                self.path, self._lock = resumed, lock

    def save(self, conversation: Conversation) -> None:
        entries, written = conversation.entries, self._written
        header = (conversation.corpus, conversation.settings, conversation.seed, conversation.draws)
        if written is None:
            if entries or self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                if not self._lock.is_locked:
                    self._lock.acquire()
                replace_file(self.path, saved.dump(conversation))
                self._written, self._header = list(entries), header
            return
        keep = min(len(entries), len(written))
        while keep and entries[keep - 1] is not written[keep - 1]:
            keep -= 1
        if keep == len(entries) == len(written) and header == self._header:
            return
        self._written = None  # if this write fails or is interrupted, the next one starts over
        with self.path.open("ab") as file:
            file.write(saved.dump(conversation, keep))
        written[keep:] = entries[keep:]
        self._written, self._header = written, header

    def close(self, session: Session) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                cache_state(session, self.path)
            self._lock.release()


def cache_state(session: Session, path: Path) -> None:
    """Stores the latest snapshot before the last line, which is where the next turn starts to read."""
    if len(session.entries) < WORTH_CACHING or not session.is_loaded:
        return
    from safetensors.numpy import save

    states = session.writer.states
    if count := states.nearest(session.entries, len(session.entries) - 1):
        point = states.at(session.entries, count)
        arrays = {str(number): part for number, part in enumerate([point.logits, *point.state])}
        replace_file(
            path.with_suffix(".state"), save(arrays, {"count": str(count), "of": _digest(session, count)})
        )


def restore_state(session: Session, path: Path) -> None:
    """A cached state that is missing, damaged or of other weights costs only a replay."""
    if len(session.entries) < WORTH_CACHING:
        return
    from safetensors import SafetensorError, safe_open

    from engine.states import Point

    with (
        suppress(OSError, SafetensorError, KeyError, ValueError),
        safe_open(path.with_suffix(".state"), "np") as file,
    ):
        about = file.metadata() or {}
        count = int(about["count"])
        if 0 < count <= len(session.entries) and about["of"] == _digest(session, count):
            logits, *state = (file.get_tensor(str(number)) for number in range(len(file.keys())))
            session.writer.states.keep(session.entries, count, Point(logits, state))


def _digest(session: Session, count: int) -> str:
    return hashlib.sha256(
        f"{session.corpus.version}\n{script_text(session.entries[:count])}".encode()
    ).hexdigest()
