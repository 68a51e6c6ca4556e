"""`corpora`: list them, or remove one."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console

app = typer.Typer(help="List the corpora, or remove one.")


@app.callback(invoke_without_command=True)
def corpora(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print them as one JSON list.")] = False,
) -> None:
    if context.invoked_subcommand:
        return
    if as_json:
        print(json.dumps(_describe_all()))
    else:
        from rich.console import Console

        show_corpora(Console())


@app.command()
def remove(name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Remove a corpus that you trained, with its text and any unfinished run."""
    from engine.training.store import remove_corpus

    typer.echo(remove_corpus(name), err=True)


def show_corpora(console: "Console") -> None:
    from rich.table import Table
    from rich.text import Text

    from data.script import printable
    from engine.training.workspace import unfinished_names

    table = Table(box=None, pad_edge=False)
    table.add_column("Name", overflow="fold")
    table.add_column("Cast", justify="right")
    table.add_column("Size", justify="right", no_wrap=True)
    table.add_column("About", overflow="fold")
    for entry in _describe_all():
        about = entry.get("problem") or entry["description"] + " (bundled)" * entry["bundled"]
        cells = (entry["name"], str(entry["cast"] or "-"), f"{entry['bytes'] / 1e6:.1f} MB", about)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    console.print(table)
    for name in unfinished_names():
        console.print(
            Text(printable(f"'{name}' has a run under way or stopped; --resume goes on with it."), "dim")
        )


def _describe_all() -> list[dict[str, Any]]:
    from data.problem import Problem
    from engine.corpus import open_corpus
    from engine.library import BUNDLED, corpus_folders

    entries = []
    for name, folder in corpus_folders().items():
        entry = {"name": name, "bundled": folder.parent == BUNDLED, "description": "", "cast": 0, "bytes": 0}
        try:
            corpus = open_corpus(folder)
            entry["description"] = str(corpus.manifest.get("description", ""))
            entry["cast"] = len(corpus.cast.members)
            entry["bytes"] = sum(path.stat().st_size for path in corpus.files.iterdir())
        except Problem as problem:
            entry["problem"] = str(problem)
        entries.append(entry)
    return entries
