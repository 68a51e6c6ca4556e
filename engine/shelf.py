"""Stored conversations by name: those that the user saved, and the recent ones that saved themselves."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from data.problem import Problem
from engine import saved
from engine.conversation import Conversation
from engine.home import home, replace_file, stored_name


def saved_folder() -> Path:
    return home() / "conversations"


def recent_folder() -> Path:
    return saved_folder() / "recent"


def newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json"), key=lambda path: path.stat().st_mtime_ns, reverse=True)


def find_conversation(name: str) -> Path:
    for folder in (saved_folder(), recent_folder()):
        if (path := folder / f"{stored_name(name)}.json").is_file():
            return path
    raise Problem(f"There is no saved conversation named '{name}'; /load lists them.")


def latest_conversation(
    corpus: str | None, passed_over: Callable[[str], None] = lambda _: None
) -> tuple[Path, Conversation] | None:
    """The newest that can be opened. `passed_over` is told why a newer one cannot."""
    for path in newest_first(recent_folder()):
        try:
            conversation = saved.load(path)
        except Problem as problem:
            passed_over(str(problem))
            continue
        if corpus in (None, conversation.corpus):
            return path, conversation
    return None


def save_conversation(conversation: Conversation, name: str) -> tuple[Path, Path | None]:
    """Returns the file, and where a different conversation of that name was moved to."""
    path = saved_folder() / f"{stored_name(name)}.json"
    try:
        before = [entry.line for entry in saved.load(path).entries] if path.exists() else []
        grew = before == [entry.line for entry in conversation.entries[: len(before)]]
    except Problem:
        grew = False
    return path, write_keeping(path, saved.dump(conversation), keep_old=not grew)


def write_keeping(path: Path, content: bytes, keep_old: bool) -> Path | None:
    """Writes a file. With `keep_old`, what was there is first copied to `NAME.1`, or the next free number."""
    aside = None
    if keep_old:
        aside = next(other for n in count(1) if not (other := path.with_stem(f"{path.stem}.{n}")).exists())
        replace_file(aside, path.read_bytes())
    replace_file(path, content)
    return aside
