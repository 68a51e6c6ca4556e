"""The folder of an unfinished run. It holds all that the run needs, so the user's files may change or go."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data.problem import Problem
from engine.corpus import CAST, GRAPH, SCRIPT, TOKENIZER
from engine.home import home

HELD_OUT = "held-out.txt"


class Workspace:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = folder = home() / "training" / name
        self.record = folder / "run.json"  # written last, when the rest is ready
        self.script, self.held_out, self.tokens = folder / SCRIPT, folder / HELD_OUT, folder / "tokens.bin"
        self.tokenizer, self.graph, self.cast = folder / TOKENIZER, folder / GRAPH, folder / CAST
        self.start = folder / "start.safetensors"  # the weights to fine-tune
        self.checkpoint = folder / "checkpoint.safetensors"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes off this name. The system frees the lock when a process dies."""
        from filelock import FileLock, Timeout

        locks = home() / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(locks / f"{self.name}.lock").acquire(timeout=0)
        except Timeout:
            raise Problem(f"'{self.name}' is being trained already; wait for that run, or stop it.") from None
        with held:
            yield

    def clear(self) -> None:
        self.record.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def unfinished_names() -> list[str]:
    return sorted(path.parent.name for path in (home() / "training").glob("*/run.json"))


@contextmanager
def writing(advice: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = Path(error.filename or home())
        raise Problem(f"Could not write to {place} ({error.strerror or error}); {advice}.") from error
