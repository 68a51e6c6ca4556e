"""The keyboard while a reply is on its way: Ctrl-C stops it, and other keys wait for the next prompt."""

from collections.abc import Iterator
from contextlib import contextmanager

from prompt_toolkit.application import get_app_session
from prompt_toolkit.input.typeahead import store_typeahead
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys


class Keyboard:
    def __init__(self) -> None:
        self.typed: list[KeyPress] = []
        self._listening = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Keys are not echoed meanwhile, so they cannot garble the reply."""
        source = get_app_session().input
        with source.raw_mode():
            self._listening = True
            try:
                yield
            finally:
                self._listening = False
                store_typeahead(source, self.typed)
                self.typed = []

    def poll(self) -> None:
        """Takes in the keys pressed so far, without waiting."""
        if self._listening:
            source = get_app_session().input
            pressed = source.read_keys() or source.flush_keys()
            self.typed += [press for press in pressed if press.key != Keys.CPRResponse]
            if any(press.key == Keys.ControlC for press in self.typed):
                self.typed.clear()
                raise KeyboardInterrupt
