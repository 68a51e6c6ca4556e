"""The child process of a `Job`."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from threading import Event, Thread
from typing import Any

from data.problem import Problem
from engine.training import events
from engine.training.request import TrainRequest


def main() -> None:
    if "--give-way" in sys.argv:
        _give_way()
    request = TrainRequest.from_json(sys.stdin.buffer.readline().decode())
    from engine.training.run import run_training  # after _give_way, since threads inherit their priority

    stop = Event()
    Thread(target=_await_parent, args=[stop], daemon=True).start()
    try:
        report = run_training(request, _tell, stop)
        assert report
        _send("Report", asdict(report))
    except Problem as problem:
        _send("Problem", {"text": str(problem)})
    except MemoryError:
        _send("Problem", {"text": "Training ran out of memory; try a smaller --batch."})


def _give_way() -> None:
    """Windows has neither call; there the parent sets the priority."""
    with suppress(AttributeError, OSError):
        os.nice(19)
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _await_parent(stop: Event) -> None:
    os.read(0, 1)  # not through sys.stdin, whose lock a daemon thread must not hold at exit
    stop.set()


def _tell(event: events.Event) -> None:
    _send(type(event).__name__, asdict(event))


def _send(kind: str, fields: dict[str, Any]) -> None:
    with suppress(OSError):  # the parent has gone, and the checkpoint must still be written
        os.write(1, json.dumps([kind, fields]).encode() + b"\n")


if __name__ == "__main__":
    main()
