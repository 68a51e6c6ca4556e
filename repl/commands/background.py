"""What the chat does about a training job: starts it, shows how it goes, and takes up its result."""

from typing import TYPE_CHECKING

from data.problem import Problem
from engine.library import find_corpus
from repl.chat import Chat
from repl.commands.information import recall, suggestions
from repl.view import explain

if TYPE_CHECKING:
    from engine.training.request import TrainRequest

BAR = 12  # cells


def switch_corpus(chat: Chat, name: str) -> None:
    chat.switch(find_corpus(name))
    if chat.session.entries:
        recall(chat)
    else:
        chat.view.note(f"Now in {chat.session.corpus.name}: {chat.session.corpus.description}")
        if chat.view.attended:
            suggestions(chat)


def start_training(chat: Chat, request: "TrainRequest") -> None:
    """In a pipe, training finishes before the next line is read."""
    from engine.training.job import Job

    if chat.job:
        raise Problem(f"'{chat.job.name}' is still training; wait for it, or /retrain stop.")
    for path in request.paths:
        if "\0" in str(path) or not path.exists():
            raise Problem(f"There is no file or folder called {path}.")
    chat.job = Job(request, gives_way=chat.view.attended)
    if chat.view.attended:
        chat.view.note(f"Training '{chat.job.name}' in the background. Carry on; /retrain stop stops it.")
    else:
        _finish(chat)


def stop_training(chat: Chat) -> None:
    if chat.job:
        chat.view.note(f"Stopping the training of '{chat.job.name}'...")
        chat.job.stop()
        report_training(chat)


def has_training_news(chat: Chat) -> bool:
    if chat.job:
        chat.news += chat.job.notes()
    return bool(chat.job and (chat.news or chat.job.done))


def report_training(chat: Chat) -> None:
    """Called between turns."""
    _tell_news(chat)
    if chat.job and chat.job.done:
        try:
            _finish(chat)
        except (Problem, OSError) as error:
            chat.view.warn(explain(error))


def training_status(chat: Chat) -> str:
    if not chat.job:
        return ""
    if not (progress := chat.job.progress):
        return f"learning {chat.job.name}: starting"
    if progress.loss is None:
        return f"learning {chat.job.name}: {progress.phase.lower()}"
    bar = ("█" * round(BAR * progress.share)).ljust(BAR, "░")
    return f"learning {chat.job.name} {bar} loss {progress.loss:.2f} {progress.time_left}".rstrip()


def _tell_news(chat: Chat) -> None:
    if has_training_news(chat):
        for note in chat.news:
            chat.view.note(note)
        chat.news.clear()


def _finish(chat: Chat) -> None:
    """Waits for the job. A new corpus is switched to; a retrained one replaces the old where it is in use."""
    assert chat.job
    job = chat.job
    try:
        report = job.result()
    finally:
        _tell_news(chat)
        chat.job = None if job.done else job
    chat.view.note(report.summary if chat.over else report.summary.replace("`train ", "`/retrain "))
    if (
        report.stored
        and not chat.over
        and (job.name == chat.session.corpus.name or job.name not in chat.sessions)
    ):
        switch_corpus(chat, job.name)
