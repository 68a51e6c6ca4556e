"""The command line, and the one place where a failure becomes a sentence and an exit status."""

import gc
import io
import os
import sys

import typer

from data.problem import Problem
from repl import chat_command, corpora_command, distill_command, eval_command, inspect_command, train_command
from repl.view import explain

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True)(chat_command.chat)
app.command()(chat_command.generate)
app.command()(train_command.train)
app.command()(distill_command.distill)
app.command("eval")(eval_command.evaluate)
app.command()(inspect_command.inspect)
app.add_typer(corpora_command.app, name="corpora")


def main() -> None:
    # numpy multiplies nothing here, and its idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing and reading make many objects and few cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="simpsons-repl")  # Typer ends quietly on a broken pipe or Ctrl-C
    except (Problem, OSError, MemoryError) as error:
        print(explain(error), file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
