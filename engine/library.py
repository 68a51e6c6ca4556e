"""Corpora by name: the bundled ones, and the user's own, which hide a bundled one of the same name."""

from pathlib import Path

import models
from data.problem import Problem
from engine.corpus import MANIFEST, Corpus, open_corpus
from engine.home import home, stored_name

DEFAULT = "simpsons"
BUNDLED = Path(models.__file__).parent / "bundled"


def corpus_folders() -> dict[str, Path]:
    shelves = (BUNDLED, home() / "corpora")
    return {
        path.parent.name: path.parent for shelf in shelves for path in sorted(shelf.glob(f"*/{MANIFEST}"))
    }


def find_corpus(name: str) -> Corpus:
    folders = corpus_folders()
    if (folder := folders.get(stored_name(name))) is None:
        raise Problem(f"There is no corpus named '{name}'; choose from {', '.join(folders)}.")
    return open_corpus(folder)
