"""/corpus and /retrain."""

import os
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import data
from data.problem import Problem
from engine.corpus import SCRIPT, Corpus
from engine.library import corpus_folders
from repl.chat import Chat
from repl.commands.background import start_training, stop_training, switch_corpus, training_status
from repl.commands.files import split_arguments

if TYPE_CHECKING:
    from engine.training.request import TrainRequest

SAMPLE = Path(data.__file__).with_name("sample.txt")
KAGGLE = "https://www.kaggle.com/datasets/pierremegret/dialogue-lines-of-the-simpsons"


def corpus(chat: Chat, argument: str) -> None:
    from repl.corpora_command import show_corpora

    if not argument:
        show_corpora(chat.view.console)
        chat.view.note(
            f"You are in {chat.session.corpus.name}. /corpus NAME switches; /corpus PATH learns a file."
        )
    elif argument.lower() in corpus_folders():
        switch_corpus(chat, argument)
    elif (request := _request(argument)).paths and os.path.exists(request.paths[0]):  # noqa: PTH110
        start_training(chat, _named_freely(request))
    else:
        raise Problem(f"'{argument[:200]}' is not a file, nor a corpus: {', '.join(corpus_folders())}.")


def retrain(chat: Chat, argument: str) -> None:
    if argument.lower() == "stop":
        if not chat.job:
            raise Problem("No training is running.")
        stop_training(chat)
        return
    request, current = _request(argument), chat.session.corpus
    if chat.job and not argument:
        chat.view.note(training_status(chat))
    elif request.paths or request.resume or (current.files / SCRIPT).exists():
        start_training(chat, _retraining(request, current))
    else:
        chat.view.note(
            f"The bundled {current.name} corpus holds no text to train on. /retrain FILE trains it on "
            "a file, and /corpus FILE makes a new corpus of one.\n"
            f"Kaggle has the Simpsons scripts: {KAGGLE}\n"
            f"A short sample script is included: /corpus {SAMPLE}"
        )
        if chat.view.confirm("Learn the sample script now?"):
            start_training(chat, _named_freely(replace(request, paths=(SAMPLE,))))


def _request(argument: str) -> "TrainRequest":
    from repl.train_command import parse_request

    return parse_request(split_arguments(argument) if argument else [])


def _retraining(request: "TrainRequest", current: Corpus) -> "TrainRequest":
    """Only a model that goes on from the current one may take its name, and with that its place."""
    if request.scratch or request.recipe or (request.base or current.name).lower() != current.name:
        stem = None if request.paths else current.name
        return _named_freely(replace(request, paths=request.paths or (current.files / SCRIPT,)), stem)
    name = request.name or current.name
    return replace(request, name=name, base=current.name, replace=name.lower() == current.name)


def _named_freely(request: "TrainRequest", stem: str | None = None) -> "TrainRequest":
    """With a name from its file that no corpus has yet, unless the user chose one."""
    if request.name:
        return request
    stem = stem or request.corpus
    names = (stem if number == 1 else f"{stem[:50]}-{number}" for number in count(1))
    return replace(request, name=next(name for name in names if name not in corpus_folders()))
