"""A corpus: a named model with its cast and, when the user trained it, its text.

Its folder holds `manifest.json`, which names the subfolder that has the files below. Replacing that one
file switches to a whole new set at once. Opening a corpus reads only the manifest and the cast.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data.cast import Cast
from data.problem import Problem
from data.script import printable

if TYPE_CHECKING:
    from models.runtime import Runtime
    from models.tokenizer import Tokenizer

FORMAT = 1
MANIFEST = "manifest.json"
WEIGHTS, GRAPH, TOKENIZER = "weights.safetensors", "graph.onnx", "tokenizer.model"
CAST, SCRIPT = "cast.json", "script.txt"
MOST_THREADS = 4  # a step is too short to share among more


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    files: Path
    version: str  # differs for each set of weights; a hidden state belongs to one
    manifest: dict[str, Any]
    cast: Cast

    @property
    def description(self) -> str:
        return printable(str(self.manifest.get("description", self.name)))

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from models.tokenizer import TOKENIZERS

        with reading(self.name):
            tokenizer = TOKENIZERS[self.manifest["tokenizer"]]((self.files / TOKENIZER).read_bytes())
            if len(tokenizer.pieces) != self.manifest["network"]["vocabulary"]:
                raise ValueError("its tokenizer does not fit its network")
            return tokenizer

    @cached_property
    def runtime(self) -> "Runtime":
        return self.make_runtime(min(usable_cores(), MOST_THREADS))

    def load(self) -> None:
        """Reads the model now, so that any damage shows before the user depends on it."""
        _ = self.tokenizer, self.runtime

    def make_runtime(self, threads: int) -> "Runtime":
        from models.runtime import Runtime

        with reading(self.name):
            return Runtime(self.files / GRAPH, self.files / WEIGHTS, threads)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_corpus(folder: Path) -> Corpus:
    with reading(folder.name):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise Problem(f"The corpus '{folder.name}' was made by a newer simpsons-repl; upgrade to use it.")
        files = folder / manifest["files"]
        cast = json.loads((files / CAST).read_bytes())
        cast = Cast(
            dict(cast["members"]), dict(cast["short_names"]), tuple(cast["extras"]), dict(cast["places"])
        )
        return Corpus(folder.name, files, manifest["version"], manifest, cast)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Each library has its own exceptions for a damaged file, and some derive from Exception alone."""
    try:
        yield
    except Problem:
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0][:160]
        raise Problem(
            f"The corpus '{name}' is damaged ({cause}); train it again, or use `corpora remove {name}`."
        ) from error
