"""Saves a conversation as it goes, at a cost that does not grow with its length.

Each chat appends to a file of its own, so two chats at once cannot harm each other.
"""

import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from engine import saved
from engine.conversation import Entry
from engine.home import replace_file
from engine.session import Session
from engine.shelf import recent_folder

CACHE_EVERY = 200  # lines, which is the most that must be replayed after a crash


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

    def save(self, session: Session) -> None:
        conversation = session.conversation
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
        if keep // CACHE_EVERY < len(entries) // CACHE_EVERY:
            session.cache_state(self.path)

    def close(self, session: Session) -> None:
        if self._lock.is_locked:
            session.cache_state(self.path)
            self._lock.release()
