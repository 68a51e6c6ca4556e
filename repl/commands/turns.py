"""Commands that write more of the script, or take some back."""

from engine.conversation import Cue
from engine.inputs import Input
from engine.settings import LINES, Range
from repl.chat import Chat
from repl.commands.information import count_lines, print_pairs

USUAL_GO = 10  # lines


def go(chat: Chat, argument: str) -> None:
    lines = LINES.parse("The number of lines", argument) if argument else USUAL_GO
    chat.show(chat.session.play(Input((), Cue(lines=lines, free=True))))


def live(chat: Chat, _: str) -> None:
    if chat.view.attended:
        chat.view.note("Any key stops.")
    chat.show(chat.session.play(Input((), Cue(lines=LINES.high, free=True))), live=True)


def retry(chat: Chat, _: str) -> None:
    chat.show(chat.session.retry())


def undo(chat: Chat, _: str) -> None:
    gone = chat.session.undo()
    now = "The script now ends:" if chat.session.entries else "The script is empty."
    chat.view.note(f"Took back {count_lines(gone)}. {now}")
    for entry in chat.session.entries[-1:]:
        chat.view.review(entry.line)


def reset(chat: Chat, _: str) -> None:
    chat.reset()
    chat.view.note("A blank state.")


def takes(chat: Chat, argument: str) -> None:
    lines = chat.session.takes()
    if argument:
        number = Range(int, 1, len(lines)).parse("The take", argument)
        chat.show(iter([chat.session.rewrite_last(lines[number - 1])]))
        return
    kept = chat.session.entries[-1].line
    print_pairs(
        chat, [(f"{number}{' *' * (line == kept)}", line.text) for number, line in enumerate(lines, 1)]
    )
    chat.view.note("/takes N puts that one in the script.")
