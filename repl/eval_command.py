"""`eval`: how well a corpus's model predicts a text."""

import json
from pathlib import Path
from typing import Annotated

import typer

from repl import read_options


def evaluate(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, folder or archive.")],
    corpus: Annotated[str, typer.Option(metavar="NAME", help="The corpus to judge.")] = "simpsons",
    format: read_options.Format = None,
    encoding: read_options.Encoding = None,
    speaker_column: read_options.SpeakerColumn = None,
    text_column: read_options.TextColumn = None,
    scene_column: read_options.SceneColumn = None,
    episode_column: read_options.EpisodeColumn = None,
    order_column: read_options.OrderColumn = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")] = False,
) -> None:
    """Measure how well a corpus predicts a text, in bits per byte. Lower is better."""
    from dataclasses import asdict

    from rich.console import Console
    from rich.progress import Progress

    from data.reading import ReadOptions, read_script
    from engine.evaluation import score_text
    from engine.library import find_corpus

    model = find_corpus(corpus)
    columns = (speaker_column, text_column, scene_column, episode_column, order_column)
    script = read_script([path], ReadOptions(format, encoding, *columns))
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_interactive) as bar:
        task = bar.add_task("Reading", total=sum(map(len, script.chunks())))
        score = score_text(model, script.chunks(), lambda characters: bar.advance(task, characters))
    if as_json:
        print(json.dumps(asdict(score)))
    else:
        print(f"Bits per byte  {score.bits_per_byte:.4f}")
        print(f"Perplexity     {score.perplexity:.2f}")
        print(f"Accuracy       {score.accuracy:.1%}")
        print(f"Text           {score.bytes:,} bytes, {score.tokens:,} tokens")
