"""`distill`: make a base model by way of a teacher, or coach one."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from repl.option import option

if TYPE_CHECKING:
    from threading import Event

    from engine.training.events import Report, Tell

FIGURES = ("name", "seconds", "valid_bits_per_byte", "copied_share", "stored")


def distill(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A TOML file of each stage's settings.")],
    name: Annotated[str, option("--name", "NAME", "The new corpus.")],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="The script: files, folders or archives.", show_default=False),
    ] = None,
    other: Annotated[
        list[Path] | None, option("--other", "PATH", "Related text to learn from too. It may be repeated.")
    ] = None,
    valid: Annotated[
        Path | None, option("--valid", "PATH", "Held-out text. Default: a passage from the middle.")
    ] = None,
    start: Annotated[
        str | None, option("--from", "CORPUS", "Only coach this corpus, or this .safetensors file.")
    ] = None,
    device: Annotated[
        str | None, option("--device", "D", "cpu, cuda, cuda:N or mps. Default: the best.")
    ] = None,
    fp32: Annotated[bool, option("--fp32", None, "Do not use bf16.")] = False,
    restart: Annotated[bool, option("--restart", None, "Discard this name's unfinished run.")] = False,
    format: Annotated[str | None, option("--format", "F", "The texts' format, as for train.")] = None,
    encoding: Annotated[str | None, option("--encoding", "E", "The texts' encoding, as for train.")] = None,
    as_json: Annotated[bool, option("--json", None, "End with the figures as one JSON object.")] = False,
) -> None:
    """Make a base model from a Hugging Face teacher. The same command resumes an unfinished run."""
    from data.options import ReadOptions
    from engine.distilling.recipe import read_recipe
    from engine.home import expanded
    from engine.training.request import TrainRequest
    from repl.train_view import watch

    settings = read_recipe(expanded(recipe))
    script, others = (tuple(expanded(path) for path in given or ()) for given in (paths, other))
    valid, reading = valid and expanded(valid), ReadOptions(format, encoding)
    training = TrainRequest(
        script, name, valid=valid, reading=reading, device=device, fp32=fp32, restart=restart
    )

    def run(tell: "Tell", stop: "Event") -> "Report":
        from engine.distilling.preparing import DistillRequest
        from engine.distilling.run import run_distillation

        return run_distillation(DistillRequest(settings, training, others, start), tell, stop)

    report = watch(training.corpus, run)
    if report and as_json:
        print(json.dumps({figure: getattr(report, figure) for figure in FIGURES}))
    if report and report.stopped:
        raise typer.Exit(130)
