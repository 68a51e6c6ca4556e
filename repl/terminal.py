"""The chat in a terminal: the first screen, and the loop."""

from contextlib import suppress
from threading import Thread

from rich.text import Text

from data.problem import Problem
from repl.chat import Chat
from repl.commands.background import report_training
from repl.commands.information import recall, suggestions
from repl.prompt import Prompt


def run_terminal(chat: Chat) -> None:
    _welcome(chat)
    prompt = Prompt(chat)
    while not chat.over:
        loading = Thread(target=_load, args=[chat])
        try:
            text = prompt.ask(once_open=loading.start)
            if loading.is_alive():
                loading.join()
            if text is not None:
                chat.attempt(text)
                chat.view.note("")
            report_training(chat)
        except KeyboardInterrupt:
            chat.view.note("Ctrl-D or /quit leaves.")
        except EOFError:
            chat.over = True


def _load(chat: Chat) -> None:
    """Loads the model while the user types. A failure comes again, and is reported, when it is needed."""
    with suppress(Problem):
        _ = chat.session.writer


def _welcome(chat: Chat) -> None:
    corpus, console = chat.session.corpus, chat.view.console
    console.print(Text.assemble(("simpsons-repl", "bold"), (f"  {corpus.description}", "dim")))
    if chat.session.entries:
        recall(chat)
    else:
        suggestions(chat)
    chat.view.note("Enter carries the scene on, Tab completes, /help lists the commands, Ctrl-D leaves.\n")
