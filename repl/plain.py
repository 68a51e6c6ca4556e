"""The chat for someone typing without a full terminal: TERM=dumb, --json, or stdout sent to a file."""

import sys

from repl.chat import Chat
from repl.commands.background import report_training


def run_plain(chat: Chat) -> None:
    chat.view.note("Type a remark, a name or a seed line. /help lists the commands, and /quit leaves.")
    while not chat.over:
        print("> ", end="", file=sys.stderr, flush=True)
        try:
            text = sys.stdin.buffer.readline().decode(sys.stdin.encoding, "replace")
        except KeyboardInterrupt:
            chat.view.note("")
            continue
        if not text:
            return
        chat.attempt(text.rstrip("\r\n"))
        report_training(chat)
