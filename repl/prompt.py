"""The line editor: history, suggestions from it, and the toolbar."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

from data.script import printable
from engine.home import home
from engine.inputs import LONGEST_LINE
from repl.chat import Chat
from repl.commands.background import has_training_news, training_status
from repl.completion import ChatCompleter

STYLE = Style.from_dict({"prompt": "bold", "bottom-toolbar": "noreverse fg:ansibrightblack"})


class _History(FileHistory):
    """A history that cannot be read or written is only a lost convenience."""

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return []

    def store_string(self, string: str) -> None:
        if len(string) <= LONGEST_LINE:
            with suppress(OSError):
                home().mkdir(parents=True, exist_ok=True)
                super().store_string(printable(string))


class Prompt:
    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self._unsent = ""
        self._session: PromptSession[str | None] = PromptSession(
            [("class:prompt", "> ")],
            history=_History(home() / "history"),
            auto_suggest=AutoSuggestFromHistory(),
            completer=ChatCompleter(chat),
            complete_while_typing=True,
            reserve_space_for_menu=5,
            bottom_toolbar=self._toolbar,
            key_bindings=_keys(),
            prompt_continuation="  ",
            style=STYLE,
        )

    def ask(self, once_open: Callable[[], None]) -> str | None:
        """The next input; or None when training has news, after which the half-typed line comes back."""
        app = self._session.app
        app.erase_when_done = False
        unsent, self._unsent = self._unsent, ""

        def watch() -> None:
            app.create_background_task(self._watch(once_open))

        return self._session.prompt(default=unsent, pre_run=watch)

    async def _watch(self, once_open: Callable[[], None]) -> None:
        app = self._session.app
        await asyncio.sleep(0.01)
        once_open()
        while self.chat.job and not app.is_done:
            if has_training_news(self.chat):
                self._unsent, app.erase_when_done = app.current_buffer.text, True
                app.exit(result=None)
            app.invalidate()
            await asyncio.sleep(0.3)

    def _toolbar(self) -> str:
        settings, corpus = self.chat.conversation.settings, self.chat.session.corpus
        parts = [corpus.name, training_status(self.chat)]
        if corpus.cast.members:
            parts += [
                f"speaker {settings.speaker or 'auto'}",
                f"as {settings.role}" if settings.role != "You" else "",
            ]
        return printable(" · ".join(filter(None, [*parts, f"temp {settings.temp:g}"])))


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
