"""Completes commands and their arguments as they are typed, and names and places on Tab."""

import re
from collections.abc import Iterable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from data.cast import fold
from repl.chat import Chat, is_command
from repl.commands.steering import characters
from repl.commands.table import COMMANDS


class ChatCompleter(Completer):
    def __init__(self, chat: Chat) -> None:
        self.chat = chat

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.current_line_before_cursor
        if len(typed) > 500:
            return
        if is_command(typed):
            yield from self._command(typed.lstrip(), complete_event)
        elif typed.startswith("[") and "]" not in typed:
            yield from _matching(typed, (f"[{place}]" for place in self.chat.session.corpus.cast.places))
        elif complete_event.completion_requested:
            names = characters(self.chat)
            whole = list(_matching(typed, (f"{name}: " for name in names)))
            word = typed.rpartition(" ")[2]
            parts = dict.fromkeys(part for name in names for part in name.split())
            yield from whole or (_matching(word, parts) if word else ())

    def _command(self, typed: str, event: CompleteEvent) -> Iterator[Completion]:
        name, space, argument = typed[1:].partition(" ")
        if not space:
            for known in COMMANDS.values():
                if known.name.startswith(name.lower()):
                    yield Completion(f"/{known.name}", -len(typed), display_meta=known.summary)
        elif command := COMMANDS.get(name.lower()):
            last = re.split(r",\s*", argument)[-1]
            yield from _matching(last, command.choices(self.chat))
            if command.takes_paths:
                yield from PathCompleter(expanduser=True).get_completions(Document(argument), event)


def _matching(typed: str, choices: Iterable[str]) -> Iterator[Completion]:
    """The choices in which some word starts with what was typed."""
    key = f" {fold(typed)}"
    return (Completion(choice, -len(typed)) for choice in choices if key in f" {fold(choice)}")
